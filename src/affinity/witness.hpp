#pragma once

#include <sys/types.h>

#include <csignal>
#include <vector>

#include "affinity/launch.hpp"
#include "base/descriptor.hpp"

namespace numawise {

/// An idle child process that reports the signals it gets. The kernel does not tell a process whether a
/// signal was sent to it alone, but one that also reached this child was not.
///
/// It ends with its parent. If it cannot be started, or is killed, it reports nothing.
class Witness {
 public:
  enum class Group { callers, own };

  /// It shows `command` in its command line, so that `pkill -f` finds it whenever it finds the command.
  Witness(Group group, const Command& command);
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  /// Readable when there is something to report; negative without a process.
  [[nodiscard]] int descriptor() const { return channel_.get(); }

  /// Every signal that was sent to it before this call and has not been reported yet, in order.
  std::vector<int> take_signals();

 private:
  [[nodiscard]] bool await_report() const;

  pid_t pid_ = -1;
  Descriptor channel_;
};

}  // namespace numawise
