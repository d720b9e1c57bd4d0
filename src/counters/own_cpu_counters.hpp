#pragma once

#include <map>
#include <vector>

#include "affinity/channel.hpp"
#include "affinity/event_loop.hpp"
#include "channel/counter_requests.h"
#include "counters/counter_set.hpp"

namespace numawise {

/// Gives each thread of a pinned command counters on its own CPUs only, as the shim asks for them; see
/// channel/counter_requests.h. Inherited counters would cost each new thread one copy for every CPU.
class OwnCpuCounters {
 public:
  /// The sets must outlive it. Their target is the held process, and is not inherited. The channel needs
  /// SECTION_COUNTERS. Call start() on the sets before the loop runs.
  OwnCpuCounters(PerfCalls& calls, std::vector<CounterSet*> sets, pid_t process, const Columns& columns,
                 Channel& channel, EventLoop& loop);
  OwnCpuCounters(const OwnCpuCounters&) = delete;
  OwnCpuCounters& operator=(const OwnCpuCounters&) = delete;
  ~OwnCpuCounters();

  /// After the command's end: the share of its CPU time that had counters, if a notable part had none.
  std::optional<double> share_if_incomplete();
  /// Whether any thread needed counters that are inherited after all.
  [[nodiscard]] bool has_passed_counters_on() const { return has_passed_counters_on_; }

 private:
  struct Thread {
    CountedTask task{};
    CpuSet counted_on{};
    /// Several CPUs that it has been allowed since that time, and is not counted on yet.
    CpuSet waiting_cpus{};
    double waiting_since = 0;
  };

  void answer_requests();
  Thread& start_afresh(pid_t id, bool is_inherited);
  void count_on(Thread& thread, const CpuSet& cpus);
  void count_on_allowed_cpus(Thread& thread);
  void close_counters(const Thread& thread);
  void follow_affinities();

  CpuSet cpus_;
  /// Time alone: where the threads have counters, and wherever the command and its descendants run.
  CounterSet counted_time_;
  CounterSet all_time_;
  std::vector<CounterSet*> sets_;
  NumawiseCounterRequests* requests_;
  std::map<pid_t, Thread> threads_;
  std::size_t tasks_ = 1;
  bool has_passed_counters_on_ = false;
  EventLoop::Timer& next_look_;
  double last_request_at_ = 0;
};

}  // namespace numawise
