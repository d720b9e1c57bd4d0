// The build's generator for the built-in kernels. It is not installed.
#include <cstdio>
#include <exception>

#include "base/files.hpp"
#include "kernels/emit.hpp"

int main(int argc, char** argv) try {
  using namespace numawise;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() >= 2 && arguments[0] == "index") {
    replace_file(arguments[1], emit_index(std::span(arguments).subspan(2)));
  } else if (arguments.size() == 3 && arguments[0] == "kernel") {
    const SourceFile file = SourceFile::read(arguments[2]);
    std::string source;
    for (const SourceFile::Line& line : file.lines()) source.append(line.raw).append("\n");
    replace_file(arguments[1], emit_kernel(parse_kernel(file), source));
  } else {
    throw Error("usage: kernelgen kernel OUT.c KERNEL.txt | kernelgen index OUT.c NAME...");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kernelgen: %s\n", error.what());
  return 2;
}
