#pragma once

#include "affinity/processes.hpp"
#include "jobs/job_watch.hpp"

namespace numawise {

struct BusyProcess {
  pid_t pid = 0;
  std::string name{};
  /// What it would be as a job: its user, load and findings. Its CPUs are those that it could be given.
  Job use{};
  std::uint64_t resident_bytes = 0;
  std::map<int, double> load_by_cpu{};  ///< By where each thread last ran.
};

struct NodeActivity {
  std::optional<std::uint64_t> used_bytes{};  ///< Without the page cache.
  /// Pages a second that automatic NUMA balancing moved here for the busy processes.
  std::optional<double> migrations_per_s{};
};

/// What the machine did during one interval.
struct Activity {
  std::map<int, double> load_by_cpu{};  ///< From 0 to 1.
  std::map<int, NodeActivity> nodes{};
  std::string why_no_migrations{};
  JobInterval jobs{};
  std::vector<BusyProcess> processes{};  ///< The busiest first.
};

/// It reads only what any user may, and walks no page tables.
class ActivityWatch {
 public:
  /// Takes the first look.
  ActivityWatch(const Topology& topology, const std::vector<std::string>& job_patterns);

  Activity look();

 private:
  struct KnownThread {
    double cpu_seconds = 0;
    double waited_seconds = 0;
    std::optional<std::uint64_t> migrated_pages{};
  };

  std::vector<BusyProcess> busy_processes(double seconds);
  void look_at_threads(BusyProcess& process, Activity& activity, std::map<pid_t, KnownThread>& living) const;

  const Topology& topology_;
  JobWatch jobs_;
  std::map<int, CpuTimes> cpu_times_ = read_cpu_times();
  std::map<pid_t, double> process_seconds_;
  std::map<pid_t, KnownThread> threads_;  ///< Of the processes that were busy.
};

}  // namespace numawise
