#pragma once

#include "affinity/observed_placement.hpp"
#include "analysis/cpu_use.hpp"
#include "analysis/time_result.hpp"
#include "recording/finding.hpp"

// The findings about a program's launch and its machine, as opposed to its code.
namespace numawise {

struct CpuSituation {
  const CpuUse& use;
  const TimeBreakdown& time;
  double seconds = 0;
  const Topology& topology;
  std::string command{};  ///< As a shell reads it.
  bool is_rank = false;
};

/// Too many or too few threads, CPUs that others take or a cgroup withholds, and page faults.
std::vector<Finding> cpu_findings(const CpuSituation& situation);

/// Adds those of pin --verify, but none that says again what one of `findings` says.
void add_placement_findings(std::vector<Finding>& findings, const std::vector<PlacementFinding>& placement);

}  // namespace numawise
