#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "base/id_set.hpp"
#include "jobs/cgroup_directory.hpp"

// Jobs as the cgroup tree shows them. Any may end at any moment, which is never an error here.
namespace numawise {

/// What a job's cgroup says at one moment.
struct CgroupFigures {
  std::vector<pid_t> threads{};  ///< Its own and those of all cgroups below it.
  // Each is null if the cgroup lacks the controller, or has not been given such a limit.
  std::optional<CpuSet> cpus{};
  std::optional<double> quota_cpus{};
  std::optional<double> cpu_seconds{};
  /// By node, without the page cache. The kernel keeps these sums, so no page table is walked.
  std::optional<std::map<int, std::uint64_t>> memory_bytes{};
};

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

  /// Keep `branches` for the next time, which then need not list them again.
  [[nodiscard]] CgroupFigures read(std::vector<CgroupDirectory::Branch>& branches) const;

 private:
  [[nodiscard]] std::string directory_in(std::string_view hierarchy) const;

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
