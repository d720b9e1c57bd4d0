#pragma once

#include <deque>
#include <vector>

#include "counters/counter_set.hpp"
#include "counters/measurement.hpp"

namespace numawise {

/// For each turn, the groups that are counted in it. Groups that hold hardware counters take turns, and the
/// others are in every one, unless `all_take_turns`.
std::vector<std::vector<std::size_t>> plan_turns(const std::vector<bool>& holds_counters,
                                                 bool all_take_turns);

/// Several groups on one target. Times are those of monotonic_seconds().
class Rotation {
 public:
  /// The groups must outlive it.
  Rotation(PerfCalls& calls, const Target& target, const std::vector<Group>& groups, const Columns& columns,
           bool all_take_turns);

  [[nodiscard]] bool has_several_turns() const { return turns_.size() > 1; }
  /// The groups that are being counted.
  [[nodiscard]] const std::vector<std::size_t>& current() const { return turns_[turn_]; }

  /// For adding and removing tasks. There is one for each group.
  std::vector<CounterSet*> counter_sets();

  void start(double now);
  void next_turn();
  void stop();
  /// Stops counting, and takes what is left.
  void finish(double now);

  /// What a current group has counted since it was last asked.
  GroupCounts take(std::size_t group, double now);
  /// After finish(). A group whose turn never came is missing.
  [[nodiscard]] GroupCounts total(std::size_t group) const;
  /// After finish(): how long the tasks ran on the measured CPUs.
  [[nodiscard]] std::optional<double> counted_seconds() const;

 private:
  struct Member {
    CounterSet counters;
    bool has_run = false;
    double marked_at = 0;
    double seconds = 0;
  };

  [[nodiscard]] GroupCounts with_time(Counts counts, double seconds) const;

  std::size_t columns_;
  std::deque<Member> members_;
  std::vector<std::vector<std::size_t>> turns_;
  std::size_t turn_ = 0;
};

}  // namespace numawise
