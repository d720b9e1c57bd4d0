#include "counters/task_counters.hpp"

#include <cerrno>
#include <cmath>
#include <map>

#include "counters/obstacles.hpp"

namespace numawise {
namespace {

/// The clock and a counter are switched a moment apart, which is no reason to scale an exact count.
constexpr double full_coverage = 0.995;

perf_event_attr attributes_for(const Event& event) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.enable_on_exec = 1;
  attributes.inherit = 1;
  if (!event.occurs_in_kernel_only()) {
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
  }
  return attributes;
}

}  // namespace

TaskCounters::TaskCounters(PerfCalls& calls, pid_t task, const std::vector<Event>& events,
                           const CpuList& cpus)
    : calls_(calls), events_(events) {
  const auto open_on_each_cpu = [&](const Event& event) {
    std::vector<Counter> counters;
    std::map<int, std::string> explanations;
    for (const int cpu : cpus) {
      Counter& counter = counters.emplace_back(Counter{calls.open(attributes_for(event), task, cpu), {}});
      if (counter.descriptor) continue;
      const int code = errno;
      if (!explanations.contains(code)) explanations[code] = explain_refusal(event, code);
      counter.refusal = explanations[code];
    }
    return counters;
  };
  clocks_ = open_on_each_cpu({"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY});
  for (const Event& event : events) counters_.push_back(open_on_each_cpu(event));
}

Count TaskCounters::read_one(std::size_t event, std::size_t cpu) const {
  const Counter& counter = counters_[event][cpu];
  if (!counter.descriptor) return {Reading::missing(counter.refusal)};
  const std::optional<RawCount> count = calls_.read(counter.descriptor);
  if (!count) return {Reading::missing("the kernel returned no count")};
  const auto value = static_cast<double>(count->value);
  if (events_[event].is_software()) return {Reading::of(value)};  // These never wait for a counter.

  const Counter& clock = clocks_[cpu];
  if (!clock.descriptor) return {Reading::missing(clock.refusal)};
  const std::optional<RawCount> presence = calls_.read(clock.descriptor);
  if (!presence) return {Reading::missing("the kernel returned no count")};
  const auto running = static_cast<double>(count->running_ns);
  const auto present = static_cast<double>(presence->running_ns);
  if (running >= full_coverage * present) return {Reading::of(value)};
  if (running == 0) {
    return {Reading::missing("it never got a counter; count fewer events at once, or run for longer"), 0};
  }
  return {Reading::of(std::round(value * present / running)), running / present};
}

std::vector<std::vector<Count>> TaskCounters::read() const {
  std::vector<std::vector<Count>> counts(counters_.size());
  for (std::size_t event = 0; event < counters_.size(); ++event) {
    for (std::size_t cpu = 0; cpu < counters_[event].size(); ++cpu)
      counts[event].push_back(read_one(event, cpu));
  }
  return counts;
}

std::optional<double> TaskCounters::counted_seconds() const {
  double nanoseconds = 0;
  for (const Counter& clock : clocks_) {
    const std::optional<RawCount> presence = clock.descriptor ? calls_.read(clock.descriptor) : std::nullopt;
    if (!presence) return std::nullopt;
    nanoseconds += static_cast<double>(presence->running_ns);
  }
  return nanoseconds / 1e9;
}

std::string probe_event(PerfCalls& calls, const Event& event, int cpu) {
  return calls.open(attributes_for(event), 0, cpu) ? "" : explain_refusal(event, errno);
}

}  // namespace numawise
