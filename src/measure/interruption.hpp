#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

namespace numawise {

/// While it lives, SIGINT, SIGTERM and SIGHUP first run `save_results` on a thread of its own, and then end
/// the process as they would have. The work need not look at a flag, and the answer comes at once however
/// long a step is. Construct it before any other thread; threads and programs started meanwhile block those
/// signals.
class Interruption {
 public:
  /// `save_results` must not throw.
  explicit Interruption(std::function<void()> save_results);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

 private:
  sigset_t watched_{};
  sigset_t mask_before_{};
  std::atomic<bool> is_closing_ = false;
  std::thread watcher_;
};

}  // namespace numawise
