#include "counters/sampler.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

std::string identity_of(const Event& event) {
  std::string identity = event.obstacle;
  for (const Encoding& encoding : event.encodings)
    identity +=
        text("{} {} {} {}{};", encoding.description(), encoding.scale,
             encoding.cpus.value_or(CpuSet()).to_list(), encoding.counts_user, encoding.counts_kernel);
  return identity;
}

}  // namespace

Sampler::Sampler(std::vector<Group> groups, const Target& target, const Topology& topology,
                 const CpuList& cpus)
    : groups_(std::move(groups)),
      columns_(cpus, topology),
      constants_(machine_constants(topology)),
      has_heartbeat_(target.tasks.empty()) {
  std::vector<Event> events;
  std::map<std::string, std::size_t> known;
  for (const Group& group : groups_) {
    std::vector<std::size_t>& positions = positions_.emplace_back();
    for (const Group::Counter& counter : group.counters) {
      positions.push_back(known.try_emplace(identity_of(counter.event), events.size()).first->second);
      if (positions.back() == events.size()) events.push_back(counter.event);
    }
  }
  if (has_heartbeat_)
    events.push_back(
        {.encodings = {{.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_CPU_CLOCK, 0, 0}}}});
  for (const int id : cpus) {
    const Cpu& cpu = topology.cpu(id);
    column_of_cpu_[id] = places_.size();
    column_of_socket_.try_emplace(cpu.socket, places_.size());
    places_.push_back({{"cpu", id}, {"socket", cpu.socket}});
    if (cpu.numa != no_node) places_.back().emplace_back("node", cpu.numa);
  }
  counters_.emplace(kernel_, target, events, columns_);
  counters_->start();
  taken_at_ = monotonic_seconds();
}

/// The kernel says nothing when it ends an offline CPU's counters, and they read as if nothing happened
/// there. So each CPU also counts time, which only a dead counter falls behind in.
void Sampler::drop_dead_columns(Counts& counts, double seconds) {
  for (std::size_t column = 0; column < columns_.cpus.size(); ++column) {
    const std::optional<double> nanoseconds = counts.back()[column].reading.value;
    if (!nanoseconds || (*nanoseconds > 0 && *nanoseconds / 1e9 > 0.98 * seconds - 0.05)) continue;
    has_lost_a_cpu_ = true;
    for (std::vector<Count>& event : counts) {
      if (!event[column].is_absent()) event[column] = {Reading::missing("a CPU has been offline")};
    }
  }
}

void Sampler::add_series(Snapshot& snapshot, SeriesTotals* totals, const SeriesName& name,
                         const std::string& help, const Series& series) {
  for (std::size_t column = 0; column < series.values.size(); ++column) {
    const Reading& reading = series.values[column];
    if (!reading.reason.empty() && reading.reason != undefined_reason &&
        std::ranges::count(obstacles_, reading.reason) == 0)
      obstacles_.push_back(reading.reason);
    if (!reading.value) continue;
    const Labels labels{places_[column][series.is_socket_wide ? 1 : 0]};
    double value = *reading.value * name.factor;
    if (totals != nullptr) value = (*totals)[{name.name, labels}] += value;
    if (snapshot.add(name.name, help, labels, value)) continue;
    const std::string clash =
        text("different metrics have the name {}, and the first one keeps it", name.name);
    if (std::ranges::count(obstacles_, clash) == 0) obstacles_.push_back(clash);
  }
}

void Sampler::take(Snapshot& snapshot, SeriesTotals& totals) {
  const double now = monotonic_seconds();
  const double seconds = now - std::exchange(taken_at_, now);
  Counts all = counters_->take();
  if (has_heartbeat_) drop_dead_columns(all, seconds);
  obstacles_.clear();
  std::vector<std::string> added;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const Group& group = groups_[g];
    GroupCounts counts{{}, std::vector(columns_.cpus.size(), std::optional(seconds)), seconds};
    for (const std::size_t position : positions_[g]) counts.counts.push_back(all[position]);
    const GroupResult result = evaluate_group(group, counts, columns_, constants_);
    for (std::size_t i = 0; i < group.counters.size(); ++i) {
      const SeriesName name = name_for_event(group.counters[i].spelling, group.counters[i].event.unit);
      if (std::ranges::count(added, name.name) > 0) continue;
      added.push_back(name.name);
      add_series(snapshot, &totals, name, text("The event {}.", group.counters[i].spelling),
                 result.events[i]);
    }
    for (std::size_t i = 0; i < group.metrics.size(); ++i) {
      const Group::Derived& metric = group.metrics[i];
      if (!metric.needs_events) continue;
      add_series(snapshot, nullptr, name_for_metric(metric.name, metric.unit),
                 text("The metric '{}' of the group {} over the last interval, in base units.", metric.name,
                      group.name),
                 result.metrics[i]);
    }
  }
  for (const Labels& place : places_)
    snapshot.add("cpu_info", "The socket and the NUMA node of each counted CPU.", place, 1);
  snapshot.add("interval_seconds", "The measured length of the last interval.", {}, seconds);
  last_counts_ = std::move(all);
  last_seconds_ = seconds;
}

std::optional<std::vector<GroupResult>> Sampler::last_over(const CpuSet& cpus) const {
  if (last_counts_.empty() || cpus.empty()) return std::nullopt;
  Columns columns;
  for (const int cpu : cpus) {
    if (!column_of_cpu_.contains(cpu)) return std::nullopt;
    columns.cpus.push_back(cpu);
    columns.socket_of_cpu[cpu] = columns_.socket_of_cpu.at(cpu);
  }
  std::vector<GroupResult> results;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    GroupCounts counts{{}, std::vector(cpus.size(), std::optional(last_seconds_)), last_seconds_};
    for (std::size_t event = 0; event < positions_[g].size(); ++event) {
      const std::vector<Count>& all = last_counts_[positions_[g][event]];
      std::vector<Count>& own = counts.counts.emplace_back(cpus.size());
      for (std::size_t column = 0; column < own.size(); ++column) {
        if (!groups_[g].counters[event].event.is_socket_wide) {
          own[column] = all[column_of_cpu_.at(columns.cpus[column])];
        } else if (columns.opens_socket(column)) {
          own[column] = all[column_of_socket_.at(columns.socket(column))];
        }
      }
    }
    results.push_back(evaluate_group(groups_[g], counts, columns, constants_));
  }
  return results;
}

}  // namespace numawise
