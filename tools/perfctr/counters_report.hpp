#pragma once

#include "affinity/launch.hpp"
#include "counters/measurement.hpp"
#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

struct CounterRun {
  Command command;
  CpuList cpus;
  double seconds = 0;
  std::vector<GroupResult> groups{};
};

/// Text and CSV follow LIKWID's layout. The STAT tables of a single CPU repeat its column, so they are left
/// out unless `always_with_stats` is set or a total is all that there is.
Report counters_report(const CounterRun& run, const Topology& topology, bool always_with_stats);

}  // namespace numawise
