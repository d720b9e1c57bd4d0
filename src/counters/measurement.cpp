#include "counters/measurement.hpp"

#include <algorithm>
#include <cmath>

namespace numawise {
namespace {

double nanoseconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

std::optional<double> total_from(const rusage& usage, const Event& event) {
  if (!event.is_software()) return std::nullopt;
  switch (event.config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK: return std::round(cpu_seconds(usage) * 1e9);
    case PERF_COUNT_SW_PAGE_FAULTS: return static_cast<double>(usage.ru_minflt + usage.ru_majflt);
    case PERF_COUNT_SW_PAGE_FAULTS_MIN: return static_cast<double>(usage.ru_minflt);
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ: return static_cast<double>(usage.ru_majflt);
    case PERF_COUNT_SW_CONTEXT_SWITCHES: return static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw);
    default: return std::nullopt;
  }
}

EventSeries sum_up(const Event& event, const std::vector<Count>& counts, const std::optional<rusage>& usage) {
  EventSeries series;
  double sum = 0;
  for (const Count& count : counts) {
    series.values.push_back(count.reading);
    series.least_coverage = std::min(series.least_coverage, count.coverage);
    sum += count.reading.value.value_or(0);
  }
  if (series.reason().empty()) {
    series.total = Reading::of(sum);
  } else if (const std::optional<double> total = usage ? total_from(*usage, event) : std::nullopt) {
    series.total = Reading::of(*total);
    series.total_is_from_rusage = true;
  } else {
    series.total = Reading::missing(series.reason());
  }
  return series;
}

}  // namespace

double cpu_seconds(const rusage& usage) {
  return (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime)) / 1e9;
}

std::string Series::reason() const {
  const auto missing = std::ranges::find_if(values, [](const Reading& reading) { return !reading.value; });
  return missing != values.end() ? missing->reason : total.reason;
}

GroupResult evaluate_group(const Group& group, std::span<const std::vector<Count>> counts, double seconds,
                           const std::optional<rusage>& usage) {
  GroupResult result{group};
  std::vector<Reading> totals;
  for (std::size_t i = 0; i < group.counters.size(); ++i) {
    result.events.push_back(sum_up(group.counters[i].event, counts[i], usage));
    totals.push_back(result.events.back().total);
  }
  for (const Reading& total : derive_metrics(group, totals, seconds))
    result.metrics.push_back({.total = total});

  for (std::size_t cpu = 0; cpu < counts.front().size(); ++cpu) {
    std::vector<Reading> column;
    column.reserve(result.events.size());
    for (const EventSeries& event : result.events) column.push_back(event.values[cpu]);
    const std::vector<Reading> metrics = derive_metrics(group, column, seconds);
    for (std::size_t i = 0; i < metrics.size(); ++i) result.metrics[i].values.push_back(metrics[i]);
  }
  return result;
}

}  // namespace numawise
