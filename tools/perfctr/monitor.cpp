#include <algorithm>
#include <chrono>
#include <csignal>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "common/output_name.hpp"
#include "counters/group_catalog.hpp"
#include "counters/sampler.hpp"
#include "perfctr/job.hpp"
#include "topology/load.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

std::optional<CpuSet> online_now() { return read_system_ids("/sys/devices/system/cpu/online"); }

/// The file of --prometheus, or else standard output.
Output monitor_output(const Tool& tool) {
  const std::string name = tool.arguments().value("prometheus").value_or("-");
  if (could_be_address(name)) {
    throw Error(text("--prometheus takes a file for node_exporter, not an address such as {}", quote(name)),
                "perfctr serves no port: write DIR/numawise.prom, and start node_exporter with "
                "--collector.textfile.directory=DIR");
  }
  refuse_option_or_address("--prometheus", name);
  Output output(name, Output::Format::text);
  if (name != "-" && !name.starts_with("/dev/") && !name.ends_with(".prom"))
    tool.note("node_exporter reads only files whose name ends in .prom");
  return output;
}

class Monitor {
 public:
  explicit Monitor(const Job& job)
      : job_(job),
        groups_(job.groups),
        topology_(job.topology),
        online_(online_now()),
        follows_machine_(!job.tool.arguments().has("cpus") &&
                         CpuSet(job.columns.cpus) == job.topology.online_cpus()),
        is_influx_(job.tool.arguments().has("influx")),
        output_(monitor_output(job.tool)) {}

  void take_counters() {
    is_released_ = false;
    taken_at_ = monotonic_seconds();
    sampler_.reset();
    Target target;
    for (const ThreadState& thread : job_.process ? read_threads(*job_.process) : std::vector<ThreadState>())
      target.tasks.push_back(thread.tid);
    const CpuSet cpus =
        follows_machine_ ? topology_.online_cpus() : CpuSet(job_.columns.cpus) & topology_.online_cpus();
    if (!cpus.empty() && (!job_.process || !target.tasks.empty()))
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

  /// A textfile holds totals, so there a later sample makes up for a lost one. In a stream it does not.
  void say_what_was_lost() const {
    if (!unwritten_.empty()) show_instead(unwritten_);
    if (unwritten_.empty() && !(is_influx_ && lost_samples_ > 0)) return;
    fail_and_go_on(text("{} could not be written{}", count_of(lost_samples_, "sample"),
                        unwritten_.empty() ? "" : "; the last is shown above"));
  }

  void sample() {
    Snapshot snapshot;
    if (sampler_) sampler_->take(snapshot, totals_);
    for (const std::string& obstacle : sampler_ ? sampler_->obstacles() : std::vector<std::string>()) {
      if (std::ranges::count(said_, obstacle) == 0)
        job_.tool.warn("series are left out: " + said_.emplace_back(obstacle));
    }
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    add_numa_statistics(snapshot);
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
    return sampler_ && !job_.process && monotonic_seconds() - taken_at_ > day_s;
  }

  /// A failure is said once, and the next sample is tried all the same.
  void write(const Snapshot& snapshot, std::int64_t unix_nanoseconds) {
    unwritten_ = is_influx_ ? snapshot.to_influx(host_name(), unix_nanoseconds) : snapshot.to_prometheus();
    try {
      output_.write_or_throw(unwritten_);
      unwritten_.clear();
      if (!std::exchange(write_failure_, {}).empty()) job_.tool.note("writing works again");
    } catch (const Error& error) {
      ++lost_samples_;
      if (std::exchange(write_failure_, error.what()) != error.what()) job_.tool.warn(error.what());
    }
  }

  /// Groups are read anew, since a socket's units move to another CPU when theirs goes.
  void follow_cpus() {
    sampler_.reset();
    try {
      const std::optional<CpuSet> online = online_now();
      topology_ = load_topology({.is_for_placing_only = true});
      online_ = online;
      const CounterHost host(job_.tool.arguments().has_likwid_name);
      const std::vector<std::string> requests = job_.tool.arguments().values("group");
      for (std::size_t i = 0; i < requests.size(); ++i) groups_[i] = load_group(requests[i], host);
    } catch (const Error& error) {
      job_.tool.warn(text("after a change of CPUs, {}", error.what()));
    }
    if (!is_released_) take_counters();
  }

  const Job& job_;
  std::vector<Group> groups_;
  Topology topology_;
  std::optional<CpuSet> online_;
  bool follows_machine_;
  bool is_influx_;
  Output output_;
  std::optional<Sampler> sampler_;
  SeriesTotals totals_;
  double taken_at_ = 0;
  bool is_released_ = false;
  std::vector<std::string> said_;
  std::string write_failure_;
  std::string unwritten_;  ///< The last sample, if it could not be written.
  std::size_t lost_samples_ = 0;
};

}  // namespace

int monitor_node(const Job& job) {
  const std::optional<double> duration = job.seconds_of("stethoscope");
  const double interval = job.seconds_of("timeline").value_or(duration.value_or(0));
  EventLoop loop;
  loop.stop_on_interrupt();
  if (job.process) loop.stop_when_ended(*job.process);
  // Blocked already, since opening the counters takes a while.
  const sigset_t requests = signal_set({SIGUSR1, SIGUSR2});
  sigprocmask(SIG_BLOCK, &requests, nullptr);
  raise_descriptor_limit();
  std::signal(SIGXFSZ, SIG_IGN);  // Standard error may be a file too.
  Monitor monitor(job);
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
  monitor.say_what_was_lost();
  return 0;
}

}  // namespace numawise
