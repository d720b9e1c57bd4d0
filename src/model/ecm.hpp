#pragma once

#include <algorithm>

#include "kernels/loop_model.hpp"
#include "model/machine_model.hpp"

// The Execution-Cache-Memory model. Times are cycles of one core for one cache line's worth of updates.
namespace numawise {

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

/// What a loop's outermost transfer costs if the loop takes `cycles` in all. `inner` has the other transfers.
double outermost_transfer(const Ecm& inner, double cycles, Overlap overlap);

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
