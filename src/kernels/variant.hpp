#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/kernel.hpp"

namespace numawise {

/// Kernels work on whole lines of this size, whatever the machine's cache line is.
constexpr std::size_t line_bytes = 64;
constexpr std::size_t line_elements = line_bytes / sizeof(double);

struct InstructionSet {
  std::string_view suffix;  ///< In variant names and in vector_ops.h.
  std::string_view title;
  std::size_t lanes;
  bool streams_in_pairs;  ///< Arm has non-temporal stores only for two registers at once.
  bool is_tuned;          ///< Whether it also gets variants with several address streams or prefetch.
};

/// Those of all architectures.
std::span<const InstructionSet> instruction_sets();

/// One way of compiling a kernel.
struct Variant {
  const InstructionSet* set = nullptr;
  bool uses_fma = false;
  bool is_nontemporal = false;
  /// Each array is walked at this many places at once, which keeps more cache misses in flight.
  std::size_t streams = 1;
  bool prefetches = false;

  [[nodiscard]] bool is_plain() const { return streams == 1 && !prefetches; }
  /// KERNEL[_mem]_SET[_fma][_s2|_s4][_pf]
  [[nodiscard]] std::string name(const Kernel& kernel) const;
  /// "AVX-512, FMA, regular stores".
  [[nodiscard]] std::string description(const Kernel& kernel) const;
};

/// For all architectures.
std::vector<Variant> variants_of(const Kernel& kernel);

}  // namespace numawise
