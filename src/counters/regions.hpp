#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "counters/marker_file.hpp"
#include "counters/measurement.hpp"

namespace numawise {

/// What a region's threads said that they did.
struct DeclaredWork {
  double flops = 0;
  double bytes = 0;

  [[nodiscard]] bool is_empty() const { return flops == 0 && bytes == 0; }
};

/// The visits during which one group was counted. A visit belongs to the column of the CPU that it began on.
struct RegionGroup {
  GroupCounts counts{};
  std::vector<std::uint64_t> calls{};  ///< By column.
};

struct MarkedRegion {
  std::string name;
  std::uint64_t calls = 0;
  double seconds = 0;  ///< Of the thread that spent longest in it.
  /// The same, but added up over threads that came one after the other. Rates are per this time.
  double elapsed_seconds = 0;
  std::uint64_t moves = 0;  ///< Visits that ended on another CPU than they began on.
  DeclaredWork work{};
  std::vector<RegionGroup> groups{};
};

struct Regions {
  std::vector<MarkedRegion> regions{};
  /// Misuse of the markers, and visits that could not be shown.
  std::vector<std::string> warnings{};
};

/// Merges the records of all threads and processes by name.
Regions merge_regions(const MarkerContents& contents, const MarkerPlan& plan,
                      const std::vector<Group>& groups, const Columns& columns);

}  // namespace numawise
