#pragma once

#include "report/report.hpp"
#include "results/figures.hpp"

namespace numawise {

/// Throws if the runs have no measurement in common.
Report side_by_side(const SavedRun& first, const SavedRun& second);

struct DoubtfulRun {
  std::string file;
  std::optional<std::string> disturbance;
  bool has_failed_check = false;
};

/// To the report of a pair or a fleet.
void add_doubtful_runs(Report& report, const std::vector<DoubtfulRun>& runs);

}  // namespace numawise
