#pragma once

#include <sys/types.h>

#include <map>

#include "base/cgroups.hpp"
#include "base/id_set.hpp"

// Jobs as the cgroup tree shows them. Any may end at any moment, which is never an error here.
namespace numawise {

/// One job's cgroup. Under version 1 it has the same path in the hierarchy of each controller.
class JobCgroup {
 public:
  /// Where it was found, and by whose pattern.
  struct Origin {
    std::string hierarchy;  ///< A controller; empty under version 2.
    bool is_of_batch_system = false;
  };

  JobCgroup(std::string path, std::string id, Origin origin)
      : path_(std::move(path)), id_(std::move(id)), origin_(std::move(origin)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  /// What its name says. From Slurm 26.05 on that is not the job's number; see slurm_job_number().
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] bool hides_slurm_number() const;
  [[nodiscard]] bool is_of_batch_system() const { return origin_.is_of_batch_system; }
  /// Slurm has it in the path under version 1.
  [[nodiscard]] std::optional<uid_t> user() const;

  // Each is null if the cgroup lacks the controller, or has not been given such a limit.
  [[nodiscard]] std::optional<CpuSet> cpus() const;
  [[nodiscard]] std::optional<double> quota_cpus() const { return cpu_quota_of(in_hierarchy("cpu")); }
  [[nodiscard]] std::optional<double> cpu_seconds() const;
  /// By node, without the page cache. The kernel keeps these sums, so no page table is walked.
  [[nodiscard]] std::optional<std::map<int, std::uint64_t>> memory_bytes() const;

  /// Its own and those of all cgroups below it.
  [[nodiscard]] std::vector<pid_t> threads() const;

 private:
  [[nodiscard]] Cgroup in_hierarchy(std::string_view controller) const;
  [[nodiscard]] std::optional<std::string> read(std::string_view controller, std::string_view file) const;

  std::string path_;
  std::string id_;
  Origin origin_;
  bool is_version2_ = origin_.hierarchy.empty();
};

/// Those of Slurm and PBS, and those that match the admin's patterns.
std::vector<JobCgroup> find_job_cgroups(const std::vector<std::string>& patterns);

/// Checks a pattern such as "system.slice/docker-*.scope", and gives it without the mount point.
std::string parse_cgroup_pattern(const std::string& pattern);

/// From the title of the slurmstepd among these threads, which any user may read.
std::optional<std::string> slurm_job_number(const std::vector<pid_t>& threads);

}  // namespace numawise
