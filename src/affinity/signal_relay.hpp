#pragma once

#include <optional>
#include <vector>

#include "affinity/event_loop.hpp"
#include "affinity/launch.hpp"

namespace numawise {

/// An idle child process that reports the signals it gets; ps shows it as signal-witness. The kernel does not
/// tell a process whether a signal was sent to it alone, but one that also reached this child was not.
///
/// It ends with its parent. If it cannot be started, or is killed, it reports nothing.
class SignalDetector {
 public:
  enum class Group { callers, own };

  /// It shows `command` in its command line, so that `pkill -f` finds it whenever it finds the command.
  SignalDetector(Group group, const Command& command);
  SignalDetector(const SignalDetector&) = delete;
  SignalDetector& operator=(const SignalDetector&) = delete;
  ~SignalDetector();

  /// Readable when there is something to report.
  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  /// Every signal that was sent to it before this call and has not been reported yet, in order.
  std::vector<int> take_signals();
  /// Kills it. Only the destructor waits for it, so the caller can work while the kernel clears it away.
  void end();

 private:
  [[nodiscard]] bool await_report() const;

  pid_t pid_ = -1;
  Descriptor socket_;
};

/// Passes a launcher's signals on to its child, unless the child was sent a copy of its own.
///
/// One detector is in the launcher's process group and one is outside it. The one on the same side as the
/// child gets what the child gets, whether that went to the group or to every process of the job. In the
/// second case the copies come one by one, so each signal is held briefly. docs/signals.md has the limits.
class SignalRelay {
 public:
  /// Those that the caller must block before it forks. Stop signals are not among them, so that the launcher
  /// can be stopped until it begins to wait.
  static sigset_t signals_to_block();

  SignalRelay(EventLoop& loop, pid_t child, const Command& command);

  /// Call these just before the loop runs, and when it has run for the last time.
  void begin();
  void end();

 private:
  struct Arrival {
    int number = 0;
    double time = 0;
    std::optional<sigval> value{};  ///< From sigqueue().
  };

  void hold(const signalfd_siginfo& signal);
  void update(bool detector_has_report);
  void take_detected_signals(double now);
  void drop_detected_signals();
  void pass_on_due_signals(double now);
  [[nodiscard]] std::optional<int> childs_stop_signal() const;
  void stop_with_child(double now);

  EventLoop& loop_;
  EventLoop::Timer& next_update_;
  pid_t child_;
  SignalDetector inside_group_;
  SignalDetector outside_group_;
  std::vector<Arrival> held_;      ///< The launcher's signals, not yet passed on.
  std::vector<Arrival> detected_;  ///< Those that the child has had directly.
  std::optional<Arrival> stop_request_;
  sigset_t mask_before_{};
};

}  // namespace numawise
