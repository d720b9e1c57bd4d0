#pragma once

#include "analysis/time_channel.hpp"
#include "analysis/time_places.hpp"
#include "analysis/time_stacks.hpp"
#include "base/cpu_times.hpp"

namespace numawise {

/// Finds out where the threads' time goes. Its results are complete once all processes have ended.
class TimeObserver : public RunObserver {
 public:
  explicit TimeObserver(const RecordingContext& context);

  void process_started(const RecordedProcess& process) override;
  void thread_started(const RecordedThread& thread) override;
  void sampled(const Sample& sample) override;
  void looked(double now, std::span<const RecordedThread* const> threads) override;
  void process_exiting(const RecordedProcess& process) override;
  void thread_ended(const RecordedThread& thread) override;
  void process_ended(const RecordedProcess& process) override;

  /// After the recording's end.
  void stop();
  /// This reads debug information.
  [[nodiscard]] TimeEvidence evidence() const;
  [[nodiscard]] TimeBreakdown breakdown(const TimeEvidence& evidence) const;
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct Thread {
    const RecordedThread* recorded = nullptr;
    std::optional<ThreadAccount> account{};  ///< Null while it is held.
    double started_at = 0;
    SampledTime samples{};
    std::vector<CodeAddress> sites{};  ///< Of those in its slot.
    double running_when_asked = -1;
    bool is_mpi_helper = false;
    bool is_closed = false;
  };

  /// A sample of work, which gets its weight when the window ends.
  struct WorkSample {
    std::size_t thread = 0;
    double seconds = 0;
    bool is_parallel = false;
    std::size_t depth = 0;
    std::array<CodeAddress, 10> stack{};
  };

  struct Process {
    ProcessWindow window{};
    std::vector<WorkSample> work{};
    std::optional<std::size_t> peer{};  ///< A thread that tells whether a sample is of a serial part.
    std::optional<int> rank{};
    double mpi_from = 0;   ///< The end of MPI_Init, or 0.
    double mpi_until = 0;  ///< The start of MPI_Finalize, or 0.
    double mpi_seconds = 0;
    double mpi_seconds_without_init = 0;
    double first_seen = 0;
    double last_seen = 0;
  };

  [[nodiscard]] bool is_peer_busy(const Process& process, double time) const;
  void read(Thread& thread, std::optional<double> ended_at);
  void read_sites(Thread& thread, const NumawiseWaitClocks& clocks, std::optional<double> ended_at);
  void ask_why_it_sleeps(Thread& thread);
  void count_mpi_time(Process& process, const ProcessWindow& window);
  void close_window();

  const RecordingContext& context_;
  WaitsSection section_;
  StackJudge stacks_;
  double window_start_;
  TimeLedger ledger_;
  std::unordered_map<std::size_t, Thread> threads_;
  std::map<std::size_t, Process> processes_;
  SiteTotals sites_;
  HotAddresses serial_addresses_;
  HotAddresses lagging_addresses_;
  std::vector<MpiProcess> mpi_processes_;
  std::map<int, CpuTimes> cpu_times_at_start_ = read_cpu_times();
  double stolen_share_ = 0;
  bool has_unlisted_regions_ = false;
  double untimed_openmp_seconds_ = 0;
};

}  // namespace numawise
