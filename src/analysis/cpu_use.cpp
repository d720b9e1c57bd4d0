#include "analysis/cpu_use.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/cpu_times.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/measurement.hpp"

namespace numawise {
namespace {

double own_cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return cpu_seconds(usage);
}

std::optional<ThreadState> state_of_process(pid_t process) {
  return parse_stat(read_system_text(text("/proc/{}/stat", process)).value_or(""));
}

std::string cpu_statistics_of(const Cgroup& cgroup) {
  return read_system_text(text("{}/cpu.stat", cgroup.directory)).value_or("");
}

Throttling throttling_since(const Cgroup& cgroup, const std::string& before) {
  const std::string after = cpu_statistics_of(cgroup);
  const auto added = [&](const char* key) {
    return static_cast<double>(field_number(after, key).value_or(0)) -
           static_cast<double>(field_number(before, key).value_or(0));
  };
  return {cpu_quota_of(cgroup).value_or(0), added("nr_throttled") / std::max(1.0, added("nr_periods")),
          cgroup.is_version2 ? added("throttled_usec") / 1e6 : added("throttled_time") / 1e9};
}

}  // namespace

CpuUseObserver::CpuUseObserver(pid_t process, const CpuSet& cpus)
    : use_{cpus},
      started_at_(monotonic_seconds()),
      busy_at_start_(busy_seconds()),
      own_seconds_at_start_(own_cpu_seconds()),
      looked_at_(started_at_) {
  for (const Cgroup& cgroup : cgroups_of(std::to_string(process), "cpu")) {
    if (cpu_quota_of(cgroup)) limited_cgroups_.emplace_back(cgroup, cpu_statistics_of(cgroup));
  }
}

double CpuUseObserver::busy_seconds() const {
  double seconds = 0;
  for (const auto& [cpu, times] : read_cpu_times())
    seconds += use_.cpus.contains(cpu) ? times.busy_seconds : 0;
  return seconds;
}

void CpuUseObserver::process_started(const RecordedProcess& process) {
  constexpr std::size_t most_names = 100;
  if (names_.size() < most_names) names_.insert(process.name);
  look_at_faults(process);
  faults_[&process].at_start = faults_[&process].latest;
}

void CpuUseObserver::look_at_faults(const RecordedProcess& process) {
  FaultLoad& latest = faults_[&process].latest;
  const std::optional<ThreadState> state = state_of_process(process.pid);
  if (!state) return;
  latest = {process.name, state->minor_faults, state->major_faults,
            std::max(latest.peak_pages, state->resident_pages), state->system_seconds};
}

void CpuUseObserver::looked(double now, std::span<const RecordedThread* const> threads) {
  const double interval = now - looked_at_;
  if (interval < std::clamp((now - started_at_) / 10, 0.05, 1.0)) return;
  for (const auto& entry : faults_) look_at_faults(*entry.first);
  double queued = use_.queued_seconds;
  for (const RecordedThread* thread : threads) queued += thread->clocks.queued_seconds;
  // Reading all of /proc takes milliseconds, so it is done only when there is someone to find.
  if (queued - queued_when_looked_ > interval / 10 && now >= next_look_at_others_) look_at_others(now);
  queued_when_looked_ = queued;
  looked_at_ = now;
}

void CpuUseObserver::look_at_others(double now) {
  constexpr std::size_t most_others = 1000;
  IdSet own{getpid()};
  for (const auto& entry : faults_) own.insert(entry.first->pid);
  std::map<pid_t, double> seconds;
  for (const std::string& name : list_system_directory("/proc")) {
    const auto pid = static_cast<pid_t>(to_unsigned(name).value_or(0));
    const std::optional<ThreadState> state =
        pid == 0 || own.contains(pid) ? std::nullopt : state_of_process(pid);
    if (!state) continue;
    seconds[pid] = state->cpu_seconds;
    const double added =
        others_seconds_before_.empty() ? 0 : state->cpu_seconds - others_seconds_before_[pid];
    if (added <= 0 || (others_.size() >= most_others && !others_.contains(pid))) continue;
    CpuSet cpus;
    for (const ThreadState& thread : read_threads(pid)) {
      if (thread.cpu_seconds > 0 && use_.cpus.contains(thread.last_cpu)) cpus.insert(thread.last_cpu);
    }
    if (cpus.empty()) continue;
    OtherProcess& other = others_[pid];
    other = {pid, state->name, other.user.empty() ? user_of_process(pid) : other.user, other.cpus | cpus,
             other.load + added};
  }
  others_seconds_before_ = std::move(seconds);
  const double after = monotonic_seconds();
  next_look_at_others_ = after + std::min(100 * (after - now), (now - started_at_) / 2);
}

void CpuUseObserver::process_exiting(const RecordedProcess& process) { look_at_faults(process); }

void CpuUseObserver::thread_ended(const RecordedThread& thread) {
  use_.running_seconds += thread.clocks.running_seconds;
  use_.queued_seconds += thread.clocks.queued_seconds;
  use_.most_queued_seconds = std::max(use_.most_queued_seconds, thread.clocks.queued_seconds);
}

void CpuUseObserver::process_ended(const RecordedProcess& process) {
  look_at_faults(process);
  auto [before, load] = faults_.extract(&process).mapped();
  load.minor_faults -= std::min(load.minor_faults, before.minor_faults);
  load.major_faults -= std::min(load.major_faults, before.major_faults);
  load.system_seconds -= before.system_seconds;
  if (load.system_seconds >= use_.faults.system_seconds && load.minor_faults + load.major_faults > 0)
    use_.faults = load;
}

void CpuUseObserver::stop() {
  const double seconds = monotonic_seconds() - started_at_;
  const double own = own_cpu_seconds() - own_seconds_at_start_;
  use_.others_seconds = std::max(0.0, busy_seconds() - busy_at_start_ - use_.running_seconds - own);
  for (auto [pid, other] : others_) {
    other.load /= seconds;
    if (names_.contains(other.name)) use_.other_ranks.insert(pid);
    use_.others.push_back(other);
  }
  std::ranges::stable_sort(use_.others, std::greater(), &OtherProcess::load);
  for (const auto& [cgroup, before] : limited_cgroups_) {
    const Throttling throttling = throttling_since(cgroup, before);
    if (!use_.throttling || throttling.seconds > use_.throttling->seconds) use_.throttling = throttling;
  }
}

}  // namespace numawise
