#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>

#include "affinity/signal_relay.hpp"

namespace numawise {

struct ChildEnd {
  int wait_status = 0;
  rusage usage{};  ///< Of the command, and of the descendants that were waited for.
  double seconds = 0;
};

/// A command for a launcher that must outlive it. The child is forked at once and held before exec, so that
/// counters can be attached to its pid. Only for single-threaded callers.
///
/// From construction on, the caller's signals are blocked, and a SignalRelay passes them to the child. They
/// stay blocked afterwards, so that none can cut short the writing of results.
class Child {
 public:
  Child(Command command, const std::optional<PinPlan>& pinning);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Ends a child that has not been waited for.
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Add to it what is to be done while the command runs.
  EventLoop& events() { return events_; }

  /// Lets the child exec. Throws exec_error() if it cannot.
  void start();
  /// Runs the event loop until the child has ended, and leaves it in /proc for a last look.
  void await_end();
  /// After await_end(): whether it exited with 0.
  [[nodiscard]] bool has_succeeded() const { return has_succeeded_; }
  /// await_end(), if that has not been called, and then collects the child's status.
  ChildEnd wait();

 private:
  Command command_;
  pid_t pid_ = -1;
  Descriptor socket_;
  EventLoop events_;
  std::optional<SignalRelay> relay_;
  double started_at_ = 0;
  std::optional<double> ended_at_;
  bool has_succeeded_ = false;
};

/// The status to exit with so as to end as the child did. If a signal killed it, this raises that signal.
int mirror_exit(int wait_status);

}  // namespace numawise
