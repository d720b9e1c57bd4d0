#pragma once

#include <cstdint>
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

/// A region's counts before any metric is derived, which take a fraction of the memory of its result.
struct MarkedRegion {
  RegionResult totals{};  ///< Without groups.
  std::vector<RegionGroup> groups{};
};

struct Regions {
  std::vector<MarkedRegion> regions{};
  /// Misuse of the markers, and calls that could not be shown.
  std::vector<CounterWarning> warnings{};
};

/// Merges the records of all threads and processes by name.
Regions merge_regions(const MarkerContents& contents, const MarkerPlan& plan,
                      const std::vector<Group>& groups, const Columns& columns);

RegionResult evaluate_region(const MarkedRegion& region, const std::vector<Group>& groups,
                             const Columns& columns, const MachineConstants& constants);

}  // namespace numawise
