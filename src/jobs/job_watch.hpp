#pragma once

#include <unordered_map>

#include "base/cpu_times.hpp"
#include "jobs/job.hpp"
#include "jobs/job_cgroups.hpp"
#include "jobs/thread_clock_reader.hpp"

namespace numawise {

class Sampler;

/// Looks at the node's jobs again and again. It keeps nothing of a job that has ended.
class JobWatch {
 public:
  /// Takes the first look. `patterns` name cgroups that are jobs beside those of the batch systems.
  JobWatch(std::vector<std::string> patterns, const Topology& topology);

  /// What has happened since the last look. If there is a `sampler`, it must have been taken just now.
  JobInterval look(const Topology& topology, const Sampler* sampler = nullptr);
  [[nodiscard]] double seconds_since_look() const;

 private:
  struct KnownThread {
    ThreadClockReader clocks{};
    ThreadClocks seconds{};
    CpuSet cpus{};
    std::optional<uid_t> user{};
  };

  struct KnownJob {
    std::optional<std::string> slurm_number{};
    std::optional<uid_t> user{};
    std::string user_name{};
    std::optional<double> cpu_seconds{};
    std::vector<CgroupDirectory::Branch> branches{};
    std::unordered_map<pid_t, KnownThread> threads{};
  };

  Job look_at_job(const JobCgroup& cgroup, KnownJob& known, std::optional<double> seconds,
                  const Topology& topology, const CpuSet& online);
  ThreadLoad look_at_threads(const std::vector<pid_t>& threads, KnownJob& known,
                             std::optional<double> seconds);
  void count_spare_descriptors();
  void estimate_unclocked_jobs(JobInterval& interval);

  std::vector<std::string> patterns_;
  std::map<std::string, KnownJob> known_;  ///< By cgroup.
  std::map<int, CpuTimes> cpu_times_;      ///< Only while a job has no clock of its own.
  double looked_at_ = 0;
  std::size_t looks_ = 0;
  std::size_t spare_descriptors_ = 0;  ///< How many more threads' clocks may stay open.
};

}  // namespace numawise
