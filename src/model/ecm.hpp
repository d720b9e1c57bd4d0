#pragma once

#include <algorithm>
#include <array>

#include "kernels/loop_model.hpp"
#include "model/machine_model.hpp"

// The Execution-Cache-Memory model. Times are cycles of one core for one cache line's worth of updates.
namespace numawise {

enum class Overlap {
  none,     ///< The loads from L1 and every transfer add up.
  partial,  ///< L1 serves the core or L2, one at a time. All transfers further out go on meanwhile.
  full,     ///< The longest part decides.
};
inline constexpr std::array overlaps{Overlap::none, Overlap::partial, Overlap::full};
inline constexpr std::array overlap_names{"none", "partial", "full"};
constexpr auto names_of(Overlap /*overlap*/) { return overlap_names; }

struct InCoreTime {
  double loads = 0;
  double stores = 0;
  double arithmetic = 0;

  [[nodiscard]] double longest() const { return std::max({loads, stores, arithmetic}); }
  /// "loads", "stores" or "arithmetic".
  [[nodiscard]] const char* bottleneck() const;
};

/// Null if the machine's figures do not suffice.
std::optional<InCoreTime> in_core_time(const LoopModel& loop, const MachineModel& machine);

struct Ecm {
  InCoreTime core;
  std::vector<double> transfers{};  ///< One for each of the machine's links.

  /// With the data behind so many links: 0 is L1. Stores and arithmetic overlap with all else in any case.
  [[nodiscard]] double cycles(std::size_t links, Overlap overlap) const;
};

std::optional<Ecm> predict_ecm(const LoopModel& loop, const MachineModel& machine);

/// Cores add their rates until the shared path is full.
struct Scaling {
  double one_core = 0;
  double ceiling = 0;

  [[nodiscard]] double at(std::size_t cores) const {
    return std::min(one_core * static_cast<double>(cores), ceiling);
  }
  [[nodiscard]] std::size_t saturation_cores() const;
};

}  // namespace numawise
