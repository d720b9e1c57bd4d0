#include "affinity/child.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "base/clock.hpp"

namespace numawise {
namespace {

/// What the child sends back if it does not get as far as the command.
struct Failure {
  int exec_errno = 0;
  std::array<char, 512> message{};
};

Failure pin_and_exec(const Command& command, const std::optional<PinPlan>& pinning, int socket) {
  Failure failure;
  try {
    if (pinning) apply_pin_plan(*pinning);
  } catch (const Error& error) {
    std::string_view(error.what()).copy(failure.message.data(), failure.message.size() - 1);
  }
  char go = 0;
  if (recv(socket, &go, 1, 0) != 1) _exit(125);  // The launcher has given up.
  if (failure.message.front() == '\0') failure.exec_errno = exec_command(command);
  return failure;
}

}  // namespace

Child::Child(Command command, const std::optional<PinPlan>& pinning) : command_(std::move(command)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw errno_error("cannot make a socket for the command");
  }
  socket_ = Descriptor(ends[0]);
  Descriptor childs_end(ends[1]);

  const sigset_t relayed = SignalRelay::signals_to_block();
  sigset_t inherited_mask{};
  sigprocmask(SIG_BLOCK, &relayed, &inherited_mask);
  // With SIGCHLD ignored, the kernel would discard the exit status.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw errno_error("cannot start a process", "check ulimit -u");
  if (pid_ > 0) {
    childs_end.close();
    // After the fork, so that the child gets every signal that the detectors get.
    relay_.emplace(events_, pid_, command_);
    return;
  }
  socket_.close();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // SIGKILL cannot be passed on, and must not leave the job running.
  std::signal(SIGCHLD, inherited_action);
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  const Failure failure = pin_and_exec(command_, pinning, childs_end.get());
  send(childs_end.get(), &failure, sizeof failure, MSG_NOSIGNAL);
  _exit(125);
}

Child::~Child() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Child::start() {
  started_at_ = monotonic_seconds();
  send(socket_.get(), "g", 1, MSG_NOSIGNAL);
  Failure failure;
  // A successful exec closes the other end without a message.
  if (recv(socket_.get(), &failure, sizeof failure, 0) <= 0) return;
  throw failure.exec_errno != 0 ? exec_error(command_, failure.exec_errno) : Error(failure.message.data());
}

void Child::await_end() {
  if (ended_at_) return;
  events_.on_signal(SIGCHLD, [this](const signalfd_siginfo&) {
    siginfo_t state{};
    if (waitid(P_PID, static_cast<id_t>(pid_), &state, WEXITED | WNOHANG | WNOWAIT) != 0)
      throw errno_error("cannot wait for the command");
    if (state.si_pid != pid_) return;
    ended_at_ = monotonic_seconds();
    has_succeeded_ = state.si_code == CLD_EXITED && state.si_status == 0;
    events_.stop();
  });
  relay_->begin();
  while (!ended_at_) events_.run();
  relay_->end();
}

ChildEnd Child::wait() {
  await_end();
  ChildEnd end{.seconds = *ended_at_ - started_at_};
  wait4(std::exchange(pid_, -1), &end.wait_status, 0, &end.usage);
  if (WIFSIGNALED(end.wait_status)) relay_.reset();  // mirror_exit() will not let our destructor run.
  return end;
}

int mirror_exit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  const rlimit no_core{0, 0};  // Ours would overwrite the command's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  const sigset_t only = signal_set({number});
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  return 128 + number;
}

}  // namespace numawise
