#pragma once

#include "counters/regions.hpp"
#include "perfctr/job.hpp"

namespace numawise {

/// Marked regions under the machine's ceilings.
class RegionRoofline {
 public:
  /// Checks the file and gets the profile, which may have to be measured: construct it before the command
  /// runs.
  explicit RegionRoofline(const Job& job);

  /// Adds a table and "roofline" to the report.
  void add(const std::vector<MarkedRegion>& regions, Report& report);
  /// Call it after add().
  void write_plot() const;

 private:
  const Job& job_;
  Output output_;
  Value profile_;
  Report plots_{"roofline"};
};

}  // namespace numawise
