#pragma once

#include <list>

#include "affinity/event_loop.hpp"
#include "recording/thread_probe.hpp"

namespace numawise {

/// What a recording got, and what escaped it.
struct RecordingTotals {
  std::uint64_t samples = 0;
  std::uint64_t lost_samples = 0;
  std::uint64_t unsampled_threads = 0;  ///< The kernel refused their event, or they found no slot.
  /// The CPU time of all processes, and by name that of those which had no recorder.
  double cpu_seconds = 0;
  std::map<std::string, double> cpu_seconds_without_recorder{};
};

/// Follows the threads of some processes from an event loop, and tells its observers. The recorder announces
/// most threads. The others are found in /proc, a little later.
class Recording {
 public:
  /// `find_processes` gives those that live now. The arguments must outlive the recording, and the recording
  /// the last run of the loop.
  Recording(EventLoop& loop, Symbols& symbols, const Topology& topology, Channel* channel,
            SamplingMethod method, std::function<IdSet()> find_processes);

  [[nodiscard]] const RecordingContext& context() const { return context_; }
  void add(RunObserver& observer) { observers_.push_back(&observer); }

  /// Looks for the last time, and tells the observers that everything has ended. The program may run on.
  RecordingTotals finish();

 private:
  struct Process : RecordedProcess {
    std::uint64_t program = 0;  ///< The inode of its executable.
    bool has_begun_exit = false;
    bool is_over = false;
  };

  struct Thread : RecordedThread {
    Process* owner = nullptr;
    std::optional<ThreadProbe> probe{};
  };

  void look();
  void start_announced_threads();
  void search_for_threads(double now);
  void notice_end_or_exec(Process& process);
  Process& start_process(pid_t pid, std::optional<std::size_t> slot);
  void start_thread(Process& process, pid_t tid, std::optional<std::size_t> slot);
  void notice_ended_threads(double now);
  void hand_over_samples(Thread& thread, double now);
  void read_clocks(double now);
  void remove_what_has_ended();
  void wake_for(int descriptor, std::uint64_t tag);

  RecordingContext context_;
  std::function<IdSet()> find_processes_;
  std::unique_ptr<ThreadSlots> slots_;
  std::vector<RunObserver*> observers_;
  Descriptor rings_;  ///< An epoll set.
  EventLoop::Timer& next_look_;

  std::list<Process> processes_;
  std::list<Thread> threads_;
  std::map<pid_t, Process*> process_by_id_;  ///< Those that are not over.
  std::map<pid_t, Thread*> thread_by_id_;    ///< The latest with each id.
  std::vector<bool> is_slot_known_ = std::vector<bool>(NUMAWISE_THREAD_SLOTS);
  IdSet unannounced_;  ///< Threads that the last search found, and that may yet announce themselves.
  std::size_t started_processes_ = 0;
  std::size_t started_threads_ = 0;

  double started_at_;
  double clocks_read_at_;
  double next_search_at_;
  double period_seconds_ = sampling_period_seconds(0, 1);
  /// Goes up with each thread that ends young, and down with time.
  double recent_short_threads_ = 0;
  bool is_finished_ = false;
  std::vector<CodeAddress> frames_;
  RecordingTotals totals_;
};

}  // namespace numawise
