#pragma once

#include <deque>

#include "counters/measurement.hpp"
#include "counters/rotation.hpp"
#include "measure/sampling.hpp"
#include "report/report.hpp"

namespace numawise {

/// What the groups of -g counted in one run.
struct CountedGroups {
  Columns columns{};
  std::vector<GroupResult> groups{};

  /// Adds "groups" if there are any.
  void add_to(Value::Object& members) const;
  void add_to(std::vector<Block>& blocks) const;
};

/// Counts groups on a run's threads, during its samples alone. Several share the counters.
class SampleCounters {
 public:
  /// The groups must outlive what is counted.
  SampleCounters(const std::vector<Group>& groups, const Topology& topology, const CpuList& cpus);

  /// This object must outlive the result.
  Sampling around(Sampling sampling);
  [[nodiscard]] const CountedGroups& counted() const { return counted_; }

 private:
  const Topology& topology_;
  const std::vector<Group>& groups_;
  std::vector<std::vector<Group>> each_alone_;
  CountedGroups counted_;
  PerfCalls kernel_;
  std::deque<Rotation> rotations_;
};

}  // namespace numawise
