#include "kernels/variant.hpp"

#include <array>

#include "base/format.hpp"

namespace numawise {
namespace {

constexpr auto sets = std::to_array<InstructionSet>({{"scalar", "scalar", 1, true, false},
                                                     {"sse", "SSE2", 2, false, false},
                                                     {"avx", "AVX2", 4, false, true},
                                                     {"avx512", "AVX-512", 8, false, true},
                                                     {"neon", "NEON", 2, true, true}});

void add_with_tunings(std::vector<Variant>& variants, Variant variant, const Kernel& kernel) {
  variants.push_back(variant);
  // Tuning is for speed, so it is not spent on code that leaves FMA unused.
  if (!variant.set->is_tuned || variant.uses_fma != kernel.can_fuse()) return;
  const bool has_something_to_prefetch = kernel.loads() > 0 || !variant.is_nontemporal;
  for (const std::size_t streams : {1U, 2U, 4U}) {
    for (const bool prefetches : {false, true}) {
      variant.streams = streams;
      variant.prefetches = prefetches;
      if (!variant.is_plain() && (!prefetches || has_something_to_prefetch)) variants.push_back(variant);
    }
  }
}

}  // namespace

std::span<const InstructionSet> instruction_sets() { return sets; }

std::string Variant::name(const Kernel& kernel) const {
  return text("{}{}_{}{}{}{}", kernel.name, is_nontemporal ? "_mem" : "", set->suffix, uses_fma ? "_fma" : "",
              streams > 1 ? text("_s{}", streams) : "", prefetches ? "_pf" : "");
}

std::string Variant::description(const Kernel& kernel) const {
  std::string parts(set->title);
  if (uses_fma) parts += ", FMA";
  if (kernel.written) parts += is_nontemporal ? ", non-temporal stores" : ", regular stores";
  if (streams > 1) parts += text(", {} address streams", streams);
  if (prefetches) parts += ", prefetch";
  return parts;
}

std::vector<Variant> variants_of(const Kernel& kernel) {
  std::vector<Variant> variants;
  for (const bool is_nontemporal : {false, true}) {
    for (const InstructionSet& set : sets) {
      for (const bool uses_fma : {false, true}) {
        if ((is_nontemporal && !kernel.written) || (uses_fma && !kernel.can_fuse())) continue;
        add_with_tunings(variants, {&set, uses_fma, is_nontemporal}, kernel);
      }
    }
  }
  return variants;
}

}  // namespace numawise
