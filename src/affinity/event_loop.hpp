#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <csignal>
#include <deque>
#include <functional>
#include <vector>

#include "base/descriptor.hpp"

namespace numawise {

/// The one place where a launcher waits: for signals, descriptors, timers and the end of a process. It calls
/// the actions for them in that order, and those of one kind in the order in which they were added.
/// Only for single-threaded callers.
class EventLoop {
 public:
  using Action = std::function<void()>;
  using SignalAction = std::function<void(const signalfd_siginfo&)>;

  /// It lives as long as its loop.
  struct Timer {
    Action action;
    double due = 0;     ///< On the monotonic clock.
    double period = 0;  ///< 0 if it does not repeat.

    /// Makes it due in that many seconds, even if it has run already.
    void restart(double seconds);
  };

  /// Opens its descriptor at once, since counters may use up all the others.
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  Timer& after(double seconds, Action action);
  /// At whole multiples of the period, so that delays do not add up. Missed calls are made up by just one.
  Timer& every(double seconds, Action action);
  /// Until the descriptor is closed. The object must outlive run().
  void on_readable(const Descriptor& descriptor, Action action);
  /// Blocks the signals for good, so that none can cut short the writing of results after the loop.
  void on_signals(const sigset_t& signals, SignalAction action);
  void on_signal(int number, SignalAction action);

  /// On SIGINT, SIGTERM and SIGHUP.
  void stop_on_interrupt();
  /// For a process that is not our child; see Child for those.
  void stop_when_ended(pid_t process);

  /// Until stop(). Returns the signal if stop_on_interrupt() ended it, else 0.
  int run();
  /// For an action: run() returns without calling another.
  void stop() { is_stopped_ = true; }
  /// For an action that must know of every signal that has come so far.
  void handle_pending_signals();

 private:
  void wait_and_handle_input();
  void run_due_timers();

  sigset_t handled_signals_{};
  Descriptor signal_file_;
  Descriptor process_file_;
  // Deques, since an action may add another while it runs.
  std::deque<std::pair<sigset_t, SignalAction>> signal_actions_;
  std::deque<std::pair<const Descriptor*, Action>> readers_;
  std::deque<Timer> timers_;
  bool is_stopped_ = false;
  int interrupt_ = 0;
};

sigset_t signal_set(const std::vector<int>& numbers);

}  // namespace numawise
