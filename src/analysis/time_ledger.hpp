#pragma once

#include <span>

#include "analysis/time_lanes.hpp"
#include "analysis/time_thread.hpp"

// From the threads' own time to the shares of threads x wall time. How many threads a process works with is
// known only at its end. So the ledger adds up what its threads did, and the wall time in which only one of
// them or none did anything. The time that the others lost then follows, whether they spun, slept, had ended
// or did not exist yet.
namespace numawise {

/// The spans of a process's threads in one window of time.
struct ProcessWindow {
  std::size_t process = 0;
  std::string name{};
  int pid = 0;
  bool is_launcher = false;  ///< Like mpirun.
  bool has_ended = false;
  bool has_held_thread = false;  ///< Then the others may have been waiting for us.
  std::vector<ThreadSpan> spans{};
  std::vector<int> tids{};  ///< For each span.
};

/// How parallel a process was in a window.
struct WindowVerdict {
  std::optional<std::size_t> principal{};  ///< The thread that runs the serial parts; null if any may.
  double serial_share = 0;                 ///< Of that thread's time outside regions.
  double busy_threads = 0;
};

/// Thread seconds, and the wall seconds of the processes that have several threads.
struct TimeTotals {
  TimeByKind seconds{};
  int threads = 0;
  double threaded_seconds = 0;
  double serial_seconds = 0;
  double serial_blocked_seconds = 0;  ///< The part of that in I/O and sleep.
  double in_turns_seconds = 0;        ///< The part in which several threads took turns.
  double parallel_work_seconds = 0;   ///< Thread seconds.
  int threads_of_process = 0;         ///< The most.
};

class TimeLedger {
 public:
  explicit TimeLedger(double started_at) : lanes_(started_at) {}

  /// Takes all processes of one window, in the order of their start. The result has an entry for each.
  std::vector<WindowVerdict> add(std::span<const ProcessWindow> windows);

  /// Of the processes that have ended.
  [[nodiscard]] TimeTotals totals() const;
  [[nodiscard]] ThreadTimeline timeline() const { return lanes_.timeline(); }

 private:
  struct Thread {
    std::size_t lane = 0;
    double life = 0;
    double work = 0;
    bool is_in_team = false;
  };

  struct Process {
    std::map<std::size_t, Thread> threads{};
    double life = 0;
    double work = 0;
    bool is_parallel = false;  ///< It uses OpenMP or MPI.
    int led_threads = 0;
    double main_overlap = 0;        ///< In which the main thread worked beside another.
    std::vector<double> by_rank{};  ///< The seconds of the busiest thread of each window, the second, ...

    double counted = 0;  ///< Wall seconds, as are the next five.
    double serial = 0;
    double serial_blocked = 0;
    double in_turns = 0;
    double in_mpi_alone = 0;
    double nobody = 0;
    TimeByKind own{};
    double held = 0;  ///< Thread seconds for which we kept new threads from starting.

    [[nodiscard]] int thread_count() const;
  };

  struct Window;

  void enter_threads(Process& process, const ProcessWindow& window);
  static bool does_real_work(const Process& process, const ProcessWindow& window);
  static Window measure(Process& process, const ProcessWindow& window, bool is_real);
  static void rank_threads(Process& process, const Window& window);
  void draw(const Process& process, const Window& window);
  void settle(const Process& process);

  TimeLanes lanes_;
  std::map<std::size_t, Process> processes_;
  TimeTotals totals_;
  std::map<int, double> seconds_by_processes_;  ///< By how many counted at the same time.
  double process_seconds_ = 0;
  double seat_seconds_ = 0;  ///< The same, times the threads of each.
};

}  // namespace numawise
