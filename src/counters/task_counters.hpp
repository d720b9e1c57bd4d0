#pragma once

#include <vector>

#include "base/id_set.hpp"
#include "base/reading.hpp"
#include "counters/events.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {

/// One event on one CPU.
struct Count {
  Reading reading;
  /// The share of the program's time on that CPU during which the event had a counter. Below 1, the reading
  /// is an estimate, scaled up from that share.
  double coverage = 1;
};

/// Counts a process and all its threads and children, apart for each CPU, from its next exec on. That needs
/// no privileges, and leaves out everything else that runs there. Only user mode is counted, so that root
/// and other users get the same numbers.
class TaskCounters {
 public:
  /// An event that the kernel refuses is no error: it reads as missing, with the reason.
  TaskCounters(PerfCalls& calls, pid_t task, const std::vector<Event>& events, const CpuList& cpus);

  /// By event, then by CPU.
  [[nodiscard]] std::vector<std::vector<Count>> read() const;

  /// How long the program ran on these CPUs while it was counted; null if the kernel does not say.
  [[nodiscard]] std::optional<double> counted_seconds() const;

 private:
  struct Counter {
    Descriptor descriptor;
    std::string refusal;
  };

  [[nodiscard]] Count read_one(std::size_t event, std::size_t cpu) const;

  PerfCalls& calls_;
  std::vector<Event> events_;
  std::vector<std::vector<Counter>> counters_;
  /// A software event on each CPU, whose running time is the program's time there. The kernel's "time
  /// enabled" cannot serve: it includes the time on other CPUs.
  std::vector<Counter> clocks_;
};

/// Why this user cannot count the event on that CPU; empty if nothing stands in the way.
std::string probe_event(PerfCalls& calls, const Event& event, int cpu);

}  // namespace numawise
