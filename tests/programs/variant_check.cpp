// variant_check PART: prints the variants that are right, or fails and names those that are not.
#include "variant_check.hpp"

#include <cstdio>

int main(int argc, char** argv) {
  const numawise::VariantCheck check = numawise::check_all_variants(argc > 1 ? argv[1] : "");
  for (const std::string& name : check.right) std::puts(name.c_str());
  for (const std::string& name : check.wrong) std::fprintf(stderr, "%s is wrong\n", name.c_str());
  return check.wrong.empty() ? 0 : 1;
}
