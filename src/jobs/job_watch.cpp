#include "jobs/job_watch.hpp"

#include <algorithm>
#include <chrono>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/sampler.hpp"

namespace numawise {
namespace {

constexpr const char* new_job_reason = "the job began during this interval";

void add_remote_share(Job& job, const Topology& topology) {
  const std::uint64_t total = job.total_memory_bytes();
  if (total == 0) {
    job.remote_share =
        Reading::missing(job.memory_bytes ? "it has no memory" : "its cgroup has no memory controller");
    return;
  }
  const NodeSet local = local_memory_of(topology, job.cpus);
  std::uint64_t remote = 0;
  for (const auto& [node, bytes] : *job.memory_bytes)
    remote += local.contains(node) || local.empty() ? 0 : bytes;
  job.remote_share = Reading::of(static_cast<double>(remote) / static_cast<double>(total));
}

void mark_sharing(std::vector<Job>& jobs, const Topology& topology) {
  std::map<int, int> jobs_on_cpu;
  std::map<int, int> jobs_on_socket;
  for (Job& job : jobs) {
    for (const int cpu : job.cpus) {
      ++jobs_on_cpu[cpu];
      job.shared_sockets.insert(topology.cpu(cpu).socket);
    }
    for (const int socket : job.shared_sockets) ++jobs_on_socket[socket];
  }
  IdSet shared;
  for (const auto& [socket, count] : jobs_on_socket) {
    if (count > 1) shared.insert(socket);
  }
  for (Job& job : jobs) {
    job.shares_cpus = std::ranges::any_of(job.cpus, [&](int cpu) { return jobs_on_cpu[cpu] > 1; });
    job.shared_sockets = job.shared_sockets & shared;
  }
}

JobMetric job_metric(const Job& job, const Series& series, bool is_event) {
  JobMetric metric{series.name, series.unit, series.total, std::nullopt, series.is_socket_wide, is_event};
  const bool is_shared = series.is_socket_wide ? !job.shared_sockets.empty() : job.shares_cpus;
  if (!metric.total.value) return metric;
  if (!job.used_cpus.value) {
    metric.total = job.used_cpus;
  } else if (is_shared) {
    metric.shared_total = metric.total.value;
    metric.total =
        Reading::missing(series.is_socket_wide ? text("it belongs to socket {}, which other jobs share",
                                                      job.shared_sockets.to_list())
                                               : "it belongs to CPUs that other jobs share");
  }
  return metric;
}

void add_groups(Job& job, const Sampler& sampler) {
  for (const GroupResult& result : sampler.last_over(job.cpus).value_or(std::vector<GroupResult>())) {
    JobGroup& group = job.groups.emplace_back(JobGroup{result.name});
    for (const Series* series : result.main_series()) {
      if (!series->needs_no_events) group.metrics.push_back(job_metric(job, *series, result.metrics.empty()));
    }
  }
}

}  // namespace

JobWatch::JobWatch(std::vector<std::string> patterns, const Topology& topology)
    : patterns_(std::move(patterns)) {
  look(topology);
}

double JobWatch::seconds_since_look() const { return monotonic_seconds() - looked_at_; }

/// A thread's status costs several times as much as its clocks. So it is read when the thread is new, when
/// its CPUs may explain why it waits, and otherwise at every sixth look if it is busy.
ThreadLoad JobWatch::look_at_threads(const std::vector<pid_t>& threads, KnownJob& known,
                                     std::optional<double> seconds) {
  constexpr std::size_t looks_for_status = 6;
  ThreadLoad load;
  std::unordered_map<pid_t, KnownThread> living;
  for (const pid_t tid : threads) {
    auto earlier = known.threads.extract(tid);
    KnownThread thread = earlier ? std::move(earlier.mapped()) : KnownThread();
    if (thread.clocks.is_open()) ++spare_descriptors_;
    const std::optional<ThreadClocks> now = thread.clocks.read(tid, spare_descriptors_ > 0);
    if (!now) continue;
    if (thread.clocks.is_open()) --spare_descriptors_;
    // A thread that has only joined the job brings its past with it.
    const auto share = [&](double gained) {
      return seconds && gained > 0 && (earlier || gained <= *seconds) ? std::min(1.0, gained / *seconds) : 0;
    };
    const double running = share(now->running_seconds - thread.seconds.running_seconds);
    const double waiting = share(now->queued_seconds - thread.seconds.queued_seconds);
    thread.seconds = *now;
    const bool is_busy = ThreadLoad::is_busy(running, waiting);
    if (!earlier || (is_busy && (waiting > 0.1 || (looks_ + tid) % looks_for_status == 0))) {
      const std::string status = read_system_text(text("/proc/{}/status", tid)).value_or("");
      thread.cpus =
          CpuSet::from_list(field_text(status, "Cpus_allowed_list").value_or("")).value_or(CpuSet());
      thread.user = user_in_status(status);
    }
    load.add(running, waiting, thread.cpus);
    living.emplace(tid, std::move(thread));
  }
  known.threads = std::move(living);
  return load;
}

void JobWatch::count_spare_descriptors() {
  spare_descriptors_ = ThreadClockReader::most_open();
  for (const auto& job : known_) {
    for (const auto& thread : job.second.threads) {
      if (thread.second.clocks.is_open() && spare_descriptors_ > 0) --spare_descriptors_;
    }
  }
}

/// `seconds` is null for a job that is new.
Job JobWatch::look_at_job(const JobCgroup& cgroup, KnownJob& known, std::optional<double> seconds,
                          const Topology& topology, const CpuSet& online) {
  CgroupFigures figures = cgroup.read(known.branches);
  Job job{.cgroup = cgroup.path(),
          .quota_cpus = figures.quota_cpus,
          .memory_bytes = std::move(figures.memory_bytes),
          .threads = std::move(figures.threads)};
  const ThreadLoad load = look_at_threads(job.threads, known, seconds);
  const bool is_hidden = known.threads.empty() && !job.threads.empty();
  if (seconds && !is_hidden) job.load = load;
  if (!job.load) job.why_no_load = is_hidden ? "/proc hides its threads from this user" : new_job_reason;

  if (!known.slurm_number && cgroup.hides_slurm_number()) known.slurm_number = slurm_job_number(job.threads);
  job.id = known.slurm_number.value_or(cgroup.id());
  // The batch system has processes of root's in every job.
  std::optional<uid_t> user = known.user > 0U ? known.user : cgroup.user();
  for (auto thread = job.threads.begin(); thread != job.threads.end() && user.value_or(0) == 0; ++thread) {
    if (known.threads.contains(*thread)) user = std::max(user, known.threads.at(*thread).user);
  }
  if (user && std::exchange(known.user, user) != user) known.user_name = name_of_user(*user);
  job.user = known.user_name;

  const std::optional<CpuSet>& given = figures.cpus;
  for (const auto& [tid, thread] : known.threads) {
    if (!given && thread.user == known.user && !job.cpus.includes(thread.cpus))
      job.cpus = job.cpus | thread.cpus;
  }
  job.cpus = given.value_or(job.cpus) & online;
  job.cores = topology.cores_of(job.cpus).size();
  job.is_reserved = job.quota_cpus || job.cpus != online || (given && cgroup.is_of_batch_system());

  const std::optional<double> before = std::exchange(known.cpu_seconds, figures.cpu_seconds);
  if (seconds && before && known.cpu_seconds >= before) {
    job.used_cpus = Reading::of((*known.cpu_seconds - *before) / *seconds);
  } else if (!seconds || before) {
    job.used_cpus = Reading::missing(new_job_reason);
  }
  add_remote_share(job, topology);
  return job;
}

/// Under version 1 a job may have no cpuacct. Its threads' clocks miss what is short-lived, so CPUs that it
/// has to itself say more.
void JobWatch::estimate_unclocked_jobs(JobInterval& interval) {
  const bool is_needed = std::ranges::any_of(known_, [](const auto& job) { return !job.second.cpu_seconds; });
  const std::map<int, CpuTimes> before =
      std::exchange(cpu_times_, is_needed ? read_cpu_times() : std::map<int, CpuTimes>());
  for (Job& job : interval.jobs) {
    if (job.used_cpus.value || !job.used_cpus.reason.empty()) continue;
    const auto is_timed = [&](int cpu) { return before.contains(cpu) && cpu_times_.contains(cpu); };
    if (job.is_reserved && !job.shares_cpus && std::ranges::all_of(job.cpus, is_timed)) {
      double used = 0;
      for (const int cpu : job.cpus)
        used += load_between(before.at(cpu), cpu_times_.at(cpu), interval.seconds);
      job.used_cpus = Reading::of(used);
    } else {
      job.used_cpus = job.load ? Reading::of(job.load->running) : Reading::missing(job.why_no_load);
    }
  }
}

JobInterval JobWatch::look(const Topology& topology, const Sampler* sampler) {
  const double now = monotonic_seconds();
  const std::chrono::duration<double> unix_time = std::chrono::system_clock::now().time_since_epoch();
  JobInterval interval{Cell::time_of_day(unix_time.count()).shown, now - std::exchange(looked_at_, now)};
  ++looks_;
  count_spare_descriptors();
  const CpuSet online = topology.online_cpus();
  std::map<std::string, KnownJob> living;
  for (const JobCgroup& cgroup : find_job_cgroups(patterns_)) {
    auto earlier = known_.extract(cgroup.path());
    KnownJob& known = living[cgroup.path()] = earlier ? std::move(earlier.mapped()) : KnownJob();
    Job job = look_at_job(cgroup, known, earlier ? std::optional(interval.seconds) : std::nullopt, topology,
                          online);
    // A unit that has stopped may leave its cgroup behind. A batch job holds its CPUs between its steps too.
    if (!job.threads.empty() || (cgroup.is_of_batch_system() && !job.cpus.empty()))
      interval.jobs.push_back(std::move(job));
  }
  known_ = std::move(living);
  std::ranges::sort(interval.jobs, [](const Job& a, const Job& b) {
    return a.id.size() != b.id.size() ? a.id.size() < b.id.size() : a.id < b.id;
  });
  mark_sharing(interval.jobs, topology);
  estimate_unclocked_jobs(interval);
  for (Job& job : interval.jobs) {
    if (sampler != nullptr) add_groups(job, *sampler);
    job.findings = job_findings(job, topology);
  }
  return interval;
}

}  // namespace numawise
