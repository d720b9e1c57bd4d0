#include "counters/rotation.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace numawise {

std::vector<std::vector<std::size_t>> plan_turns(const std::vector<bool>& holds_counters,
                                                 bool all_take_turns) {
  std::vector<std::vector<std::size_t>> turns;
  for (std::size_t group = 0; group < holds_counters.size(); ++group) {
    if (all_take_turns || holds_counters[group]) turns.push_back({group});
  }
  if (turns.empty()) turns.emplace_back();
  for (std::vector<std::size_t>& turn : turns) {
    for (std::size_t group = 0; group < holds_counters.size(); ++group) {
      if (!all_take_turns && !holds_counters[group]) turn.push_back(group);
    }
    std::ranges::sort(turn);
  }
  return turns;
}

Rotation::Rotation(PerfCalls& calls, const Target& target, const std::vector<Group>& groups,
                   const Columns& columns, bool all_take_turns)
    : columns_(columns.cpus.size()) {
  std::vector<bool> holds_counters;
  for (const Group& group : groups) {
    const std::vector<Event> events = group.events();
    const bool first_turn_is_taken =
        all_take_turns ? !members_.empty() : std::ranges::count(holds_counters, true) > 0;
    // A group of a later turn must not be switched on by the exec.
    const bool waits = first_turn_is_taken &&
                       (all_take_turns || CounterSet(calls, target, events, columns).holds_counters());
    Target own = target;
    own.starts_at_exec &= !waits;
    members_.push_back({CounterSet(calls, own, events, columns)});
    holds_counters.push_back(members_.back().counters.holds_counters());
  }
  turns_ = plan_turns(holds_counters, all_take_turns);
}

std::vector<CounterSet*> Rotation::counter_sets() {
  std::vector<CounterSet*> sets;
  sets.reserve(members_.size());
  for (Member& member : members_) sets.push_back(&member.counters);
  return sets;
}

void Rotation::start(double now) {
  for (const std::size_t group : current()) {
    members_[group].counters.start();
    members_[group].has_run = true;
    members_[group].marked_at = now;
  }
}

void Rotation::next_turn() {
  // Switching many counters takes a while, during which half of them count on average.
  const auto midway_through = [](const auto& switching) {
    const double before = monotonic_seconds();
    switching();
    return (before + monotonic_seconds()) / 2;
  };
  const std::vector<std::size_t> before = current();
  std::vector<std::pair<std::size_t, double>> stops;
  turn_ = (turn_ + 1) % turns_.size();
  for (const std::size_t group : before) {
    if (std::ranges::count(current(), group) > 0) continue;
    stops.emplace_back(group, midway_through([&] { members_[group].counters.stop(); }));
  }
  for (const std::size_t group : current()) {
    if (std::ranges::count(before, group) > 0) continue;
    members_[group].marked_at = midway_through([&] { members_[group].counters.start(); });
    members_[group].has_run = true;
  }
  for (const auto& [group, stopped_at] : stops) take(group, stopped_at);
}

void Rotation::stop() {
  for (const std::size_t group : current()) members_[group].counters.stop();
}

void Rotation::finish(double now) {
  stop();
  for (const std::size_t group : current()) take(group, now);
}

GroupCounts Rotation::with_time(Counts counts, double seconds) const {
  return {std::move(counts), std::vector(columns_, std::optional(seconds)), seconds};
}

GroupCounts Rotation::take(std::size_t group, double now) {
  Member& member = members_.at(group);
  const double seconds = now - std::exchange(member.marked_at, now);
  member.seconds += seconds;
  return with_time(member.counters.take(), seconds);
}

GroupCounts Rotation::total(std::size_t group) const {
  const Member& member = members_.at(group);
  Counts counts = member.counters.total();
  for (std::vector<Count>& event : counts) {
    for (Count& count : event) {
      if (member.has_run || !count.reading.value) continue;
      count = {Reading::missing("the run ended before this group's turn came; shorten the turns with -T"), 0};
    }
  }
  return with_time(std::move(counts), member.seconds);
}

std::optional<double> Rotation::counted_seconds() const {
  double sum = 0;
  for (std::size_t group = 0; group < members_.size(); ++group) {
    const std::optional<double> seconds = members_[group].counters.counted_seconds();
    const bool is_in_every_turn =
        std::ranges::all_of(turns_, [&](const auto& turn) { return std::ranges::count(turn, group) > 0; });
    if (!seconds || is_in_every_turn) return seconds;
    sum += *seconds;
  }
  return sum;
}

}  // namespace numawise
