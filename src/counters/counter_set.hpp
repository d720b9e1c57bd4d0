#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "counters/count.hpp"
#include "counters/event.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {

/// What is counted on each CPU.
struct Target {
  /// These threads, and the threads and processes that they go on to create. That needs no privileges.
  /// None: all that runs on the CPU.
  std::vector<pid_t> tasks{};
  /// The one task is held before exec, and its first start() takes effect there.
  bool starts_at_exec = false;
  /// Counts the tasks wherever they run, all in the first column. A new thread then costs one copy of each
  /// event, and not one for each CPU.
  bool is_on_any_cpu = false;
  /// Where each of the tasks can run, if that is known and will not change. It gets no counters elsewhere.
  std::map<pid_t, CpuSet> fixed_cpus{};
  /// If not, what the tasks create is counted only through CounterSet::add().
  bool is_inherited = true;
};

/// A thread with counters of its own.
struct CountedTask {
  /// Unlike an id, it is never used again. A target's tasks are numbered from 0.
  std::size_t number = 0;
  pid_t id = 0;
  bool is_inherited = false;  ///< Whether the threads and processes that it creates get copies.
};

/// Some events on some CPUs. Socket-wide ones count for everyone, whatever the target is.
class CounterSet {
 public:
  /// They start out stopped. An event that the kernel refuses is no error: it reads as missing, with the
  /// reason.
  CounterSet(PerfCalls& calls, Target target, const std::vector<Event>& events, Columns columns);

  void start();
  void stop();

  /// Counts a task on these CPUs too. Not for a target that is on any CPU.
  void add(const CountedTask& task, const CpuSet& cpus);
  /// Closes its counters on these CPUs, and keeps what they have counted.
  void remove(const CountedTask& task, const CpuSet& cpus);

  /// Reads the counters, and returns what has been added since the last time.
  Counts take();
  /// All that has been taken.
  [[nodiscard]] Counts total() const;
  /// How long the tasks ran on these CPUs in all that has been taken; null if the kernel does not say.
  [[nodiscard]] std::optional<double> counted_seconds() const;
  /// Whether the kernel has accepted an event that takes up a hardware counter.
  [[nodiscard]] bool holds_counters() const { return holds_counters_; }

 private:
  /// One encoding on one CPU, summed over the tasks.
  struct Part {
    perf_event_attr attributes{};
    int cpu = 0;
    const Part* leader = nullptr;
    /// By the task's number. A thread that ended before it was counted has an empty one.
    std::map<std::size_t, Descriptor> descriptors{};
    std::optional<RawCount> of_removed_tasks = RawCount();
    std::string refusal{};
    bool waits_for_exec = false;
    std::optional<RawCount> now = RawCount();
    RawCount before{};
    /// Of a clock: how far it ran on while the other parts were read, for `before` and for `now`.
    std::uint64_t lag_before_ns = 0;
    std::uint64_t lag_now_ns = 0;
  };
  struct Term {
    const Part* part = nullptr;
    double scale = 1;
    bool is_software = false;
    bool reaches_everyone = false;
  };
  /// An event in a column: the sum of its terms and of `fixed`.
  struct Entry {
    std::vector<Term> terms{};
    Count fixed{};
    bool is_busy_time = false;
  };

  /// On failure, errno says why.
  bool open_for(Part& part, const CountedTask& task, bool is_enabled);
  Part& open_part(const Encoding& encoding, int cpu, Reach reach, const Part* leader);
  Term open_term(const Encoding& encoding, int cpu, Reach reach);
  Entry open_entry(const Event& event, std::size_t column);
  /// The sum becomes null if the counter cannot be read.
  void add_count(std::optional<RawCount>& sum, const Descriptor& counter) const;
  [[nodiscard]] std::optional<RawCount> read(const Part& part) const;
  void update_busy_time();
  [[nodiscard]] Count count_of(const Entry& entry, std::size_t column, bool is_total) const;
  [[nodiscard]] Counts counts(bool is_total) const;

  PerfCalls& calls_;
  Target target_;
  Columns columns_;
  std::deque<Part> parts_;
  /// Those that count the tasks, each leader before its members.
  std::map<int, std::vector<Part*>> task_parts_of_cpu_;
  /// A software event on each CPU, whose running time is the tasks' time there. The kernel's "time enabled"
  /// cannot serve: it includes the time on other CPUs.
  std::vector<Part*> clocks_;
  std::map<std::pair<std::uint32_t, int>, const Part*> leaders_;
  std::map<std::tuple<std::uint32_t, bool, Reach, int>, std::string> explanations_;
  std::vector<std::vector<Entry>> entries_;
  /// For a whole CPU, task-clock would include idle time, so the kernel's statistics stand in for it.
  bool needs_busy_time_ = false;
  std::map<int, double> busy_mark_ns_;
  std::map<int, double> busy_ns_;
  std::map<int, double> busy_before_ns_;
  bool is_running_ = false;
  bool holds_counters_ = false;
};

/// For each event, why this user cannot count it for their own program on these CPUs; empty if they can.
std::vector<std::string> probe_events(PerfCalls& calls, const std::vector<Event>& events,
                                      const Columns& columns);

}  // namespace numawise
