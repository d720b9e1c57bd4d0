#pragma once

#include <deque>

#include "counters/measurement.hpp"
#include "counters/rotation.hpp"

namespace numawise {

/// Counts groups on threads of this process. Several groups share the hardware's counters, and take no turns.
class ThreadCounters {
 public:
  ThreadCounters(const std::vector<Group>& groups, const Topology& topology, const CpuList& cpus);

  void start(const std::vector<pid_t>& threads);
  void stop();
  /// For each group, from the last start() to the stop() after it.
  [[nodiscard]] const std::vector<GroupResult>& results() const { return results_; }

 private:
  std::vector<std::vector<Group>> each_alone_;
  Columns columns_;
  MachineConstants constants_;
  PerfCalls kernel_;
  std::deque<Rotation> counters_;
  std::vector<GroupResult> results_;
};

}  // namespace numawise
