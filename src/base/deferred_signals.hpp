#pragma once

#include <csignal>

namespace numawise {

/// While it lives, a signal that would end the process is only noted, and takes effect at its destruction.
/// Declare it before whatever must be cleaned up, such as a scratch file. Signals that are ignored, blocked
/// or handled are left alone, and so are real faults.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  /// Whether one has come, so that long work should be given up.
  static bool any_has_come();

 private:
  sigset_t deferred_{};
};

}  // namespace numawise
