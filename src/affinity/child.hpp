#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>

#include "affinity/launch.hpp"
#include "affinity/signal_relay.hpp"
#include "base/descriptor.hpp"

namespace numawise {

struct ChildEnd {
  int wait_status = 0;
  rusage usage{};  ///< Of the command, and of the descendants that were waited for.
  double seconds = 0;
};

/// A command for a wrapper that must outlive it. The child is forked at once and held before exec, so that
/// observers can be attached to its pid. Only for single-threaded callers.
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

  /// Lets the child exec. Throws exec_error() if it cannot.
  void start();
  /// Passes signals on until the child has ended.
  /// Meanwhile it calls `observe`, if given: after as many seconds as that last returned, on SIGURG, and a
  /// last time when the child has ended but is still in /proc.
  ChildEnd wait(const std::function<double()>& observe = {});

 private:
  Command command_;
  pid_t pid_ = -1;
  Descriptor channel_;
  std::optional<SignalRelay> relay_;
  double started_at_ = 0;
};

/// The status to exit with so as to end as the child did. If a signal killed it, this raises that signal.
int mirror_exit(int wait_status);

}  // namespace numawise
