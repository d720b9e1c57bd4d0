#include <algorithm>
#include <chrono>
#include <csignal>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"
#include "counters/group_catalog.hpp"
#include "counters/run.hpp"
#include "counters/sampler.hpp"

namespace numawise {
namespace {

std::optional<CpuSet> online_now() { return read_system_ids("/sys/devices/system/cpu/online"); }

class Monitor {
 public:
  Monitor(const CounterPlan& plan, const MonitorOutput& output, const Messages& messages)
      : plan_(plan),
        output_(output),
        messages_(messages),
        groups_(plan.groups),
        topology_(plan.topology),
        follows_machine_(!plan.request.cpus.expression &&
                         CpuSet(plan.columns.cpus) == topology_.online_cpus()) {}

  void take_counters() {
    is_released_ = false;
    taken_at_ = monotonic_seconds();
    sampler_.reset();
    Target target;
    for (const ThreadState& thread :
         plan_.process ? read_threads(*plan_.process) : std::vector<ThreadState>())
      target.tasks.push_back(thread.tid);
    const CpuSet cpus =
        follows_machine_ ? topology_.online_cpus() : CpuSet(plan_.columns.cpus) & topology_.online_cpus();
    if (!cpus.empty() && (!plan_.process || !target.tasks.empty()))
      sampler_.emplace(groups_, target, topology_, cpus.ids());
  }

  /// The counters close before the file says so, which is what a prologue waits for.
  void release_counters() {
    Snapshot last;
    if (sampler_) sampler_->take(last, totals_);
    sampler_.reset();
    is_released_ = true;
    sample();
  }

  [[nodiscard]] bool is_released() const { return is_released_; }
  [[nodiscard]] const LostSamples& lost() const { return lost_; }

  void sample() {
    Snapshot snapshot;
    if (sampler_) sampler_->take(snapshot, totals_);
    for (const std::string& obstacle : sampler_ ? sampler_->obstacles() : std::vector<std::string>()) {
      if (std::ranges::count(said_, obstacle) == 0)
        messages_.warn("series are left out: " + said_.emplace_back(obstacle));
    }
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    add_numa_statistics(snapshot);
    if (output_.add_series) output_.add_series(snapshot, topology_, sampler_ ? &*sampler_ : nullptr);
    snapshot.add("counters_released", "1 while the counters are left to a job.", {}, is_released_ ? 1 : 0);
    snapshot.add("last_sample_timestamp_seconds", "When these values were taken.", {},
                 std::chrono::duration<double>(now).count());
    write(snapshot, now.count());
    if (online_now() != online_ || (sampler_ && sampler_->has_lost_a_cpu())) follow_cpus();
    if (has_old_counters()) take_counters();
  }

 private:
  /// Before Linux 6.16, those of AMD's memory controllers stop at 2^48, which takes five days at full speed.
  /// A process's counters are kept, since its children have inherited them.
  [[nodiscard]] bool has_old_counters() const {
    constexpr double day_s = 86'400;
    return sampler_ && !plan_.process && monotonic_seconds() - taken_at_ > day_s;
  }

  /// A failure is said once, and the next sample is tried all the same.
  void write(const Snapshot& snapshot, std::int64_t unix_nanoseconds) {
    lost_.last = output_.format == MonitorFormat::influx ? snapshot.to_influx(host_name(), unix_nanoseconds)
                                                         : snapshot.to_prometheus();
    try {
      output_.write(lost_.last);
      lost_.last.clear();
      if (!std::exchange(write_failure_, {}).empty()) messages_.note("writing works again");
    } catch (const Error& error) {
      ++lost_.count;
      if (std::exchange(write_failure_, error.what()) != error.what()) messages_.warn(error.what());
    }
  }

  /// Groups are read anew, since a socket's units move to another CPU when theirs goes.
  void follow_cpus() {
    sampler_.reset();
    try {
      const std::optional<CpuSet> online = online_now();
      topology_ = load_topology({.is_for_placing_only = true});
      online_ = online;
      const CounterHost host(plan_.request.cpus.reads_as_likwid);
      const std::vector<std::string>& requests = plan_.request.groups;
      for (std::size_t i = 0; i < requests.size(); ++i) groups_[i] = load_group(requests[i], host);
    } catch (const Error& error) {
      messages_.warn(text("after a change of CPUs, {}", error.what()));
    }
    if (!is_released_) take_counters();
  }

  const CounterPlan& plan_;
  const MonitorOutput& output_;
  const Messages& messages_;
  std::vector<Group> groups_;
  Topology topology_;
  std::optional<CpuSet> online_ = online_now();
  bool follows_machine_;
  std::optional<Sampler> sampler_;
  SeriesTotals totals_;
  double taken_at_ = 0;
  bool is_released_ = false;
  std::vector<std::string> said_;
  std::string write_failure_;
  LostSamples lost_;
};

}  // namespace

LostSamples monitor_machine(const CounterPlan& plan, const MonitorOutput& output, const Messages& messages) {
  const std::optional<double> duration = plan.request.duration_seconds;
  const double interval = plan.request.interval_seconds.value_or(duration.value_or(0));
  EventLoop loop;
  loop.stop_on_interrupt();
  if (plan.process) loop.stop_when_ended(*plan.process);
  // Blocked already, since opening the counters takes a while.
  const sigset_t requests = signal_set({SIGUSR1, SIGUSR2});
  sigprocmask(SIG_BLOCK, &requests, nullptr);
  raise_descriptor_limit();
  std::signal(SIGXFSZ, SIG_IGN);  // Standard error may be a file too.
  Monitor monitor(plan, output, messages);
  monitor.take_counters();
  if (duration) {
    loop.after(*duration, [&] {
      monitor.sample();
      loop.stop();
    });
  }
  EventLoop::Timer& samples = loop.every(interval, [&] { monitor.sample(); });
  loop.on_signal(SIGUSR1, [&](const auto&) { monitor.release_counters(); });
  loop.on_signal(SIGUSR2, [&](const auto&) {
    if (!monitor.is_released()) return;
    monitor.take_counters();
    samples.restart(interval);
  });
  loop.run();
  return monitor.lost();
}

}  // namespace numawise
