#include "kernels/variant.hpp"

#include <array>

#include "base/format.hpp"

namespace numawise {
namespace {

constexpr auto sets = std::to_array<InstructionSet>({{"scalar", "scalar", 0, true, false},
                                                     {"sse", "SSE2", 16, false, false},
                                                     {"avx", "AVX2", 32, false, true, true},
                                                     {"avx512", "AVX-512", 64, false, true, true, true},
                                                     {"neon", "NEON", 16, true, true},
                                                     {"sve", "SVE", 32, false, true, true, true, true}});

bool can_express(const InstructionSet& set, const Kernel& kernel) {
  if (set.is_scalar() || kernel.is_contiguous()) return true;
  if (kernel.gathered) return set.gathers;
  // The last vector may have idle lanes, which would spoil a reduction.
  return kernel.form != Kernel::Form::reduce && (kernel.written ? set.scatters : set.gathers);
}

void add_with_tunings(std::vector<Variant>& variants, Variant variant, const Kernel& kernel) {
  if (variant.stores != StoreKind::mixed) variants.push_back(variant);
  // Tuning is for bandwidth. It is not spent on code that leaves FMA unused or is bound by arithmetic, nor on
  // non-temporal stores to a line that has just been read.
  if (!variant.set->is_tuned || variant.uses_fma != kernel.can_fuse() || kernel.repeats > 1) return;
  if (!kernel.is_contiguous()) return;
  if (kernel.is_in_place() && variant.stores != StoreKind::regular) return;
  const bool has_something_to_prefetch = kernel.loads() > 0 || variant.stores != StoreKind::nontemporal;
  for (const std::size_t streams : {1U, 2U, 4U}) {
    for (const bool prefetches : {false, true}) {
      variant.streams = streams;
      variant.prefetches = prefetches;
      if (variant.stores == StoreKind::mixed && (streams == 1 || !prefetches)) continue;
      if (!variant.is_plain() && (!prefetches || has_something_to_prefetch)) variants.push_back(variant);
    }
  }
}

}  // namespace

std::span<const InstructionSet> instruction_sets() { return sets; }

std::string Variant::suffix() const {
  constexpr std::array kinds{"", "_mem", "_mix"};
  return text("{}_{}{}{}{}", kinds.at(static_cast<std::size_t>(stores)), set->suffix, uses_fma ? "_fma" : "",
              streams > 1 ? text("_s{}", streams) : "", prefetches ? "_pf" : "");
}

std::string Variant::description(const Kernel& kernel) const {
  constexpr std::array kinds{", regular stores", ", non-temporal stores",
                             ", half non-temporal and half regular stores"};
  std::string parts(set->title);
  if (uses_fma) parts += ", FMA";
  if (kernel.written) parts += kinds.at(static_cast<std::size_t>(stores));
  if (streams > 1) parts += text(", {} address streams", streams);
  if (prefetches) parts += ", prefetch";
  return parts;
}

double Variant::write_allocate_bytes(const Kernel& kernel) const {
  if (!kernel.written || kernel.is_in_place() || stores == StoreKind::nontemporal) return 0;
  return static_cast<double>(kernel.access_bytes()) / (stores == StoreKind::mixed ? 2 : 1);
}

std::vector<Variant> variants_of(const Kernel& kernel) {
  std::vector<Variant> variants;
  for (const StoreKind stores : {StoreKind::regular, StoreKind::nontemporal, StoreKind::mixed}) {
    if (stores != StoreKind::regular && (!kernel.written || !kernel.is_contiguous())) continue;
    for (const InstructionSet& set : sets) {
      for (const bool uses_fma : {false, true}) {
        if ((uses_fma && !kernel.can_fuse()) || !can_express(set, kernel)) continue;
        add_with_tunings(variants, {&set, uses_fma, stores}, kernel);
      }
    }
  }
  return variants;
}

}  // namespace numawise
