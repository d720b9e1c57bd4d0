#pragma once

#include <sys/resource.h>

#include "counters/result.hpp"

namespace numawise {

/// What was counted for a group, and for how long.
struct GroupCounts {
  Counts counts{};
  /// By column; null for one that took no part, as in a region that never ran there.
  std::vector<std::optional<double>> seconds{};
  double total_seconds = 0;
  /// By socket, where its socket-wide events were counted for another time than its longest column.
  std::map<int, double> socket_seconds{};
  /// The kernel's accounting of the same run, if the program was confined to the measured CPUs. It supplies
  /// the totals that perf_event would not.
  std::optional<rusage> usage{};
};

/// User and system time together.
double cpu_seconds(const rusage& usage);

MachineConstants machine_constants(const Topology& topology);

GroupResult evaluate_group(const Group& group, const GroupCounts& counts, const Columns& columns,
                           const MachineConstants& constants);

}  // namespace numawise
