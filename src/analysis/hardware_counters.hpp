#pragma once

#include "analysis/hardware.hpp"
#include "counters/rotation.hpp"
#include "counters/run.hpp"
#include "model/roofline.hpp"

namespace numawise {

/// What an analysis counts, as -g would name it.
constexpr const char* analysis_group = "MEM_DP";

/// The figures of that group's result, and whether they reach the ceilings, if there are any.
HardwareUse hardware_use(const GroupResult& counted, const std::optional<Ceilings>& ceilings);

/// Counts the plan's group for a held command or a running process, and all that they start.
class HardwareCounters {
 public:
  HardwareCounters(const CounterPlan& plan, pid_t process);

  HardwareUse finish(const std::optional<Profile>& profile);

 private:
  const CounterPlan& plan_;
  PerfCalls kernel_;
  Columns columns_;
  std::optional<Rotation> counters_;
};

}  // namespace numawise
