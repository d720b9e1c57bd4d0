#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/kernel.hpp"

namespace numawise {

struct InstructionSet {
  std::string_view suffix;  ///< In variant names and in vector_ops.h.
  std::string_view title;
  std::size_t register_bytes;  ///< 0 for one element. For a scalable set, the usual size.
  bool streams_in_pairs;       ///< Arm has non-temporal stores only for two registers at once.
  bool is_tuned;               ///< Whether it also gets variants with several address streams or prefetch.
  bool gathers = false;        ///< One instruction loads each lane from a place of its own.
  bool scatters = false;       ///< The same for stores.
  bool is_scalable = false;

  [[nodiscard]] bool is_scalar() const { return register_bytes == 0; }
};

/// Those of all architectures.
std::span<const InstructionSet> instruction_sets();

enum class StoreKind {
  regular,
  nontemporal,
  /// Every other address stream has non-temporal stores. The two kinds wait in different queues, so together
  /// they can move more than either, although the regular half also reads its lines.
  mixed,
};

/// One way of compiling a kernel.
struct Variant {
  const InstructionSet* set = nullptr;
  bool uses_fma = false;
  StoreKind stores = StoreKind::regular;
  /// Each array is walked at this many places at once, which keeps more cache misses in flight.
  std::size_t streams = 1;
  bool prefetches = false;

  [[nodiscard]] bool is_plain() const { return streams == 1 && !prefetches; }
  /// [_mem|_mix]_SET[_fma][_s2|_s4][_pf]
  [[nodiscard]] std::string suffix() const;
  /// "AVX-512, FMA, regular stores".
  [[nodiscard]] std::string description(const Kernel& kernel) const;
  /// Modelled, for each update: outside the innermost cache, a regular store first reads its line.
  [[nodiscard]] double write_allocate_bytes(const Kernel& kernel) const;
};

/// For all architectures.
std::vector<Variant> variants_of(const Kernel& kernel);

}  // namespace numawise
