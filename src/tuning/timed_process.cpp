#include "tuning/timed_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "affinity/event_loop.hpp"
#include "base/clock.hpp"

namespace numawise {

TimedProcesses::TimedProcesses() : interrupts_(signal_set({SIGINT, SIGTERM, SIGQUIT})) {
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&interrupts_, SIGHUP);  // Else the user ran nohup.
  sigset_t blocked = signal_set({SIGCHLD, SIGCONT});
  sigorset(&blocked, &blocked, &interrupts_);
  sigprocmask(SIG_BLOCK, &blocked, &inherited_mask_);
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel discards the exit status.
}

pid_t TimedProcesses::start(const Command& command, const Streams& streams) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw errno_error("cannot make a pipe", "check ulimit -n");
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw errno_error("cannot start a process", "check ulimit -u");
  int code = 0;
  if (child == 0) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    dup2(streams.input, STDIN_FILENO);
    dup2(streams.output, STDOUT_FILENO);
    dup2(streams.errors, STDERR_FILENO);
    code = exec_command(command);
    _exit(::write(to_parent.get(), &code, sizeof code) < 0 ? 125 : 127);
  }
  unfinished_.push_back(child);
  to_parent.close();
  // A successful exec closes the pipe without a word.
  if (read(from_child.get(), &code, sizeof code) > 0) throw exec_error(command, code);
  return child;
}

TimedProcesses::Ending TimedProcesses::run(const Command& command, const Streams& streams,
                                           double limit_seconds) {
  if (!descendants_) descendants_.emplace(getpid());
  Ending ending;
  EventLoop events;
  events.on_signals(interrupts_, [&](const signalfd_siginfo& signal) {
    interruption_ = static_cast<int>(signal.ssi_signo);
    events.stop();
  });
  events.on_signal(SIGCONT, [&](const signalfd_siginfo&) { ending.was_suspended = true; });
  events.handle_pending_signals();
  if (interruption_ != 0) return ending;
  ending.was_suspended = false;

  const double started_at = monotonic_seconds();
  const pid_t child = start(command, streams);
  events.on_signal(SIGCHLD, [&](const signalfd_siginfo&) {
    int status = 0;
    if (ending.wait_status || waitpid(child, &status, WNOHANG) != child) return;
    ending.wait_status = status;
    unfinished_.pop_back();
    // Not at once, since a SIGCONT would be next in the queue.
    events.after(0, [&] { events.stop(); });
  });
  events.after(limit_seconds, [&] { events.stop(); });
  events.run();
  ending.seconds = monotonic_seconds() - started_at;
  return ending;
}

/// SIGTERM is sent once, since mpirun gives up its cleaning at a second.
bool TimedProcesses::await_none_left(int signal, double seconds) {
  IdSet told;
  for (const double end = monotonic_seconds() + seconds; monotonic_seconds() < end; usleep(2000)) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) std::erase(unfinished_, reaped);
    // Each descendant has an ancestor among our children, since this process adopts the orphans.
    if (reaped < 0) return true;
    const IdSet left = (descendants_->refresh() | IdSet(unfinished_)) - IdSet{getpid()};
    if (left.empty()) return true;
    for (const pid_t process : left - told) kill(process, signal);
    told = left;
  }
  return false;
}

bool TimedProcesses::end_all() {
  if (!descendants_) return true;
  const bool is_done = await_none_left(SIGTERM, 2) || await_none_left(SIGKILL, 10);
  descendants_.reset();
  unfinished_.clear();
  return is_done;
}

}  // namespace numawise
