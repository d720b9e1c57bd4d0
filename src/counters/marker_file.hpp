#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "affinity/child.hpp"
#include "counters/marker_plan.hpp"

namespace numawise {

struct RegionRecord {
  NumawiseMarkerRecord record;
  std::string name;
  std::vector<NumawiseMarkerCount> counts;
};

/// What the programs have left in the file.
struct MarkerContents {
  std::vector<RegionRecord> records{};  ///< Roughly in the order of their first use.
  double time_units_per_second = 1e9;
  bool was_read_in_user_space = false;
  /// Trouble that belongs to no region.
  std::vector<std::string> complaints{};
};

struct MarkedRun {
  MarkerContents contents;
  ChildEnd end;
};

/// Runs the command, and has its marker library count what the plan says. With `turn_seconds`, the next turn
/// begins that often.
MarkedRun run_with_markers(const Command& command, const std::optional<PinPlan>& pinning,
                           const MarkerPlan& plan, const Columns& columns,
                           std::optional<double> turn_seconds);

}  // namespace numawise
