#pragma once

#include <csignal>

#include "affinity/launch.hpp"
#include "affinity/processes.hpp"

namespace numawise {

/// Starts commands that may be cut short, and ends all that they have started. Child passes the user's
/// signals on to one command; here they are meant for the caller instead, so each command gets a session of
/// its own.
///
/// From construction on, the signals that would end the caller are blocked for good. Only for single-threaded
/// callers.
class TimedProcesses {
 public:
  struct Streams {
    int input = 0;
    int output = 1;
    int errors = 2;
  };

  struct Ending {
    std::optional<int> wait_status{};  ///< Null if it still runs: at the limit, or after an interruption.
    double seconds = 0;
    bool was_suspended = false;  ///< The caller was, as by Ctrl-Z, so `seconds` means nothing.
  };

  TimedProcesses();
  TimedProcesses(const TimedProcesses&) = delete;
  TimedProcesses& operator=(const TimedProcesses&) = delete;
  ~TimedProcesses() { end_all(); }

  /// Throws exec_error() if the command cannot be started.
  Ending run(const Command& command, const Streams& streams, double limit_seconds);

  /// Ends whatever the commands have left running, daemons too. They get SIGTERM first, so that mpirun and
  /// srun can end their ranks on other hosts. False if some process could not be ended.
  bool end_all();

  /// The signal that has asked the caller to stop, or 0.
  [[nodiscard]] int interruption() const { return interruption_; }

 private:
  pid_t start(const Command& command, const Streams& streams);
  bool await_none_left(int signal, double seconds);

  sigset_t interrupts_{};
  sigset_t inherited_mask_{};
  std::optional<ProcessTree> descendants_;
  std::vector<pid_t> unfinished_;
  int interruption_ = 0;
};

}  // namespace numawise
