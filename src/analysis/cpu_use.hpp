#pragma once

#include <set>

#include "base/cgroups.hpp"
#include "model/other_work.hpp"
#include "recording/observer.hpp"

namespace numawise {

/// A cgroup's limit on CPU time, and how it held the program back.
struct Throttling {
  double allowed_cpus = 0;
  double share_of_periods = 0;  ///< In which the limit was reached.
  double seconds = 0;           ///< Summed over the CPUs.
};

/// The page faults of the process that spent most time in the kernel.
struct FaultLoad {
  std::string name{};
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  std::uint64_t peak_pages = 0;
  double system_seconds = 0;
};

/// What a program had of its CPUs, and who else used them.
struct CpuUse {
  CpuSet cpus{};  ///< Those that it was allowed.
  double running_seconds = 0;
  double queued_seconds = 0;
  double most_queued_seconds = 0;  ///< Of one thread.
  double others_seconds = 0;       ///< That other processes ran on these CPUs.
  /// Those that ran there while the program waited, the busiest first. The load is that of the whole run.
  std::vector<OtherProcess> others{};
  IdSet other_ranks{};  ///< Of them, those that run the same program.
  std::optional<Throttling> throttling{};
  FaultLoad faults{};
};

class CpuUseObserver : public RunObserver {
 public:
  CpuUseObserver(pid_t process, const CpuSet& cpus);

  void process_started(const RecordedProcess& process) override;
  void looked(double now, std::span<const RecordedThread* const> threads) override;
  void process_exiting(const RecordedProcess& process) override;
  void thread_ended(const RecordedThread& thread) override;
  void process_ended(const RecordedProcess& process) override;

  /// After the recording's end.
  void stop();
  [[nodiscard]] const CpuUse& use() const { return use_; }

 private:
  struct Faults {
    FaultLoad at_start{};
    FaultLoad latest{};
  };

  void look_at_faults(const RecordedProcess& process);
  void look_at_others(double now);
  [[nodiscard]] double busy_seconds() const;

  CpuUse use_;
  double started_at_;
  double busy_at_start_;
  double own_seconds_at_start_;
  std::vector<std::pair<Cgroup, std::string>> limited_cgroups_;  ///< With their cpu.stat at the start.
  std::map<const RecordedProcess*, Faults> faults_;
  std::set<std::string> names_;
  double looked_at_;
  double queued_when_looked_ = 0;
  double next_look_at_others_ = 0;
  std::map<pid_t, double> others_seconds_before_;
  std::map<pid_t, OtherProcess> others_;  ///< With seconds in place of the load.
};

}  // namespace numawise
