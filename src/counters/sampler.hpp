#pragma once

#include "counters/counter_set.hpp"
#include "counters/measurement.hpp"
#include "counters/series.hpp"

namespace numawise {

/// Running totals by name and labels. They outlive any Sampler, so a counter goes on where it stopped.
using SeriesTotals = std::map<std::pair<std::string, Labels>, double>;

/// Counts all groups at once, each distinct event one time. Where they outnumber the counters, the kernel
/// shares those out and counts are scaled; turns would leave each total standing still for most of the time.
class Sampler {
 public:
  /// Starts counting.
  Sampler(std::vector<Group> groups, const Target& target, const Topology& topology, const CpuList& cpus);

  /// Adds what has been counted since the last call, with rates over the time that has really passed.
  void take(Snapshot& snapshot, SeriesTotals& totals);

  /// The groups of the last take() over only these CPUs, each with the whole of their sockets' events. Null
  /// if some of the CPUs are not counted.
  [[nodiscard]] std::optional<std::vector<GroupResult>> last_over(const CpuSet& cpus) const;

  /// Whether a CPU has been offline, which ends its counters for good.
  [[nodiscard]] bool has_lost_a_cpu() const { return has_lost_a_cpu_; }
  /// Why series were left out of the last take().
  [[nodiscard]] const std::vector<std::string>& obstacles() const { return obstacles_; }

 private:
  void add_series(Snapshot& snapshot, SeriesTotals* totals, const SeriesName& name, const std::string& help,
                  const Series& series);
  void drop_dead_columns(Counts& counts, double seconds);

  std::vector<Group> groups_;
  Columns columns_;
  MachineConstants constants_;
  std::vector<Labels> places_;
  /// For each group's counters, their positions among the distinct events.
  std::vector<std::vector<std::size_t>> positions_;
  bool has_heartbeat_;
  PerfCalls kernel_;
  std::optional<CounterSet> counters_;
  double taken_at_ = 0;
  Counts last_counts_;
  double last_seconds_ = 0;
  std::map<int, std::size_t> column_of_cpu_;
  std::map<int, std::size_t> column_of_socket_;  ///< The first, which holds its socket-wide events.
  bool has_lost_a_cpu_ = false;
  std::vector<std::string> obstacles_;
};

}  // namespace numawise
