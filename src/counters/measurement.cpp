#include "counters/measurement.hpp"

#include <algorithm>
#include <cmath>
#include "base/strings.hpp"
#include "counters/group.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

double nanoseconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

std::optional<double> total_from(const rusage& usage, const Event& event) {
  if (!event.software_config() || !event.encodings.front().counts_user) return std::nullopt;
  switch (*event.software_config()) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK: return std::round(cpu_seconds(usage) * 1e9);
    case PERF_COUNT_SW_PAGE_FAULTS: return static_cast<double>(usage.ru_minflt + usage.ru_majflt);
    case PERF_COUNT_SW_PAGE_FAULTS_MIN: return static_cast<double>(usage.ru_minflt);
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ: return static_cast<double>(usage.ru_majflt);
    case PERF_COUNT_SW_CONTEXT_SWITCHES: return static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw);
    default: return std::nullopt;
  }
}

EventSeries sum_up(const Group::Counter& counter, const std::vector<Count>& counts,
                   const std::optional<rusage>& usage) {
  const Event& event = counter.event;
  EventSeries series{{.name = counter.spelling, .unit = event.unit, .is_socket_wide = event.is_socket_wide},
                     counter.name,
                     event.name};
  series.is_software = event.software_config().has_value();
  Count sum;
  for (const Count& count : counts) {
    series.values.push_back(count.reading);
    sum += count;
  }
  if (const auto total = usage && !sum.reading.value ? total_from(*usage, event) : std::nullopt)
    sum = {Reading::of(*total), 1, CountSource::rusage};
  series.total = sum.reading;
  if (sum.reading.value) series.source = sum.source;
  if (series.source == CountSource::perf_event) series.coverage = sum.coverage;
  return series;
}

void list_by_socket(Series& series, const Columns& columns) {
  for (std::size_t column = 0; series.is_socket_wide && column < series.values.size(); ++column) {
    const Reading& reading = series.values[column];
    if (reading.value || !reading.reason.empty()) series.by_socket[columns.socket(column)] = reading.value;
  }
}

/// Each event's sum over the chosen columns.
std::vector<Reading> sums_over(const Counts& counts, const std::vector<std::size_t>& columns) {
  std::vector<Reading> sums;
  for (const std::vector<Count>& event : counts) {
    Count sum;
    for (const std::size_t column : columns) sum += event[column];
    sums.push_back(sum.reading);
  }
  return sums;
}

}  // namespace

std::vector<Event> Group::events() const {
  std::vector<Event> all;
  for (const Counter& counter : counters) all.push_back(counter.event);
  return all;
}

Derivation derive(const Group& group, std::span<const Reading> counts, double seconds,
                  const MachineConstants& constants) {
  Derivation derivation;
  const auto value_of = [&](const Group::Input& input) {
    using Kind = Group::Input::Kind;
    switch (input.kind) {
      case Kind::time: return Reading::of(seconds);
      case Kind::sockets: return Reading::of(constants.sockets);
      case Kind::numa_domains: return Reading::of(constants.numa_domains);
      case Kind::counter: return counts[input.index];
      case Kind::quantity: return derivation.quantities.at(input.index);
      default:
        return constants.nominal_hz.value ? Reading::of(1 / *constants.nominal_hz.value)
                                          : constants.nominal_hz;
    }
  };
  const auto evaluate = [&](const Group::Derived& derived) {
    if (!derived.obstacle.empty()) return Reading::missing(derived.obstacle);
    std::vector<double> values;
    for (const Group::Input& input : derived.inputs) {
      Reading reading = value_of(input);
      if (!reading.value) return reading;
      values.push_back(*reading.value);
    }
    const double result = derived.formula.evaluate(values);
    return std::isfinite(result) ? Reading::of(result) : Reading::missing(undefined_reason);
  };
  for (const Group::Derived& quantity : group.quantities) derivation.quantities.push_back(evaluate(quantity));
  for (const Group::Derived& metric : group.metrics) derivation.metrics.push_back(evaluate(metric));
  return derivation;
}

double cpu_seconds(const rusage& usage) {
  return (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime)) / 1e9;
}

MachineConstants machine_constants(const Topology& topology) {
  const auto with_cpus =
      std::ranges::count_if(topology.nodes, [](const NumaNode& node) { return !node.cpus.empty(); });
  return {nominal_clock_hz(), static_cast<double>(topology.cpus_by(&Cpu::socket).size()),
          static_cast<double>(with_cpus)};
}

GroupResult evaluate_group(const Group& group, const GroupCounts& counts, const Columns& columns,
                           const MachineConstants& constants) {
  GroupResult result{.name = group.name, .seconds = counts.total_seconds, .notes = group.notes};
  std::vector<Reading> totals;
  for (std::size_t i = 0; i < group.counters.size(); ++i)
    totals.push_back(
        result.events.emplace_back(sum_up(group.counters[i], counts.counts[i], counts.usage)).total);
  for (const Group::Derived& metric : group.metrics) {
    result.metrics.push_back({.name = metric.name,
                              .unit = metric.unit,
                              .values = std::vector<Reading>(columns.cpus.size()),
                              .is_socket_wide = metric.is_socket_wide,
                              .needs_no_events = !metric.needs_events});
  }
  const auto store = [&](const Derivation& derived, bool is_socket_wide, std::optional<std::size_t> column) {
    for (std::size_t i = 0; i < result.metrics.size(); ++i) {
      Series& series = result.metrics[i];
      if (series.is_socket_wide == is_socket_wide)
        (column ? series.values[*column] : series.total) = derived.metrics[i];
    }
  };

  std::map<int, std::vector<std::size_t>> by_socket;
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    if (!counts.seconds[column]) continue;
    by_socket[columns.socket(column)].push_back(column);
    store(derive(group, sums_over(counts.counts, {column}), *counts.seconds[column], constants), false,
          column);
  }
  double longest_socket_seconds = 0;
  for (const auto& [socket, members] : by_socket) {
    double seconds = 0;
    for (const std::size_t column : members) seconds = std::max(seconds, *counts.seconds[column]);
    if (counts.socket_seconds.contains(socket)) seconds = counts.socket_seconds.at(socket);
    longest_socket_seconds = std::max(longest_socket_seconds, seconds);
    store(derive(group, sums_over(counts.counts, members), seconds, constants), true, members.front());
  }
  const Derivation overall = derive(group, totals, counts.total_seconds, constants);
  store(overall, false, std::nullopt);
  store(derive(group, totals, longest_socket_seconds, constants), true, std::nullopt);
  for (Series& event : result.events) list_by_socket(event, columns);
  for (Series& metric : result.metrics) list_by_socket(metric, columns);
  for (std::size_t i = 0; i < group.quantities.size(); ++i)
    result.quantity_totals[upper(group.quantities[i].name)] = overall.quantities[i];
  return result;
}

}  // namespace numawise
