#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "counters/marker_file.hpp"
#include "counters/measurement.hpp"

namespace numawise {

/// The calls during which one group was counted. A call belongs to the column of the CPU that it began on.
struct RegionGroup {
  GroupCounts counts{};
  std::vector<std::uint64_t> calls{};  ///< By column.
};

/// A region's counts before any metric is derived.
struct MarkedRegion {
  RegionResult totals{};  ///< Without groups.
  std::vector<RegionGroup> groups{};
};

using RegionSink = std::function<void(const MarkedRegion&)>;

/// Merges the records of all threads and processes by name, and hands each region to `sink`, if there is one.
/// Returns the misuse of the markers, and the calls that could not be shown.
std::vector<CounterWarning> merge_regions(const MarkerContents& contents, const MarkerPlan& plan,
                                          const std::vector<Group>& groups, const Columns& columns,
                                          const RegionSink& sink);

RegionResult evaluate_region(const MarkedRegion& region, const std::vector<Group>& groups,
                             const Columns& columns, const MachineConstants& constants);

}  // namespace numawise
