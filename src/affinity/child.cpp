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

Failure become(const Command& command, const std::optional<PinPlan>& pinning, int channel) {
  Failure failure;
  try {
    if (pinning) apply_pin_plan(*pinning);
  } catch (const Error& error) {
    std::string_view(error.what()).copy(failure.message.data(), failure.message.size() - 1);
  }
  char go = 0;
  if (recv(channel, &go, 1, 0) != 1) _exit(125);  // The wrapper has given up.
  if (failure.message.front() == '\0') failure.exec_errno = exec_command(command);
  return failure;
}

}  // namespace

Child::Child(Command command, const std::optional<PinPlan>& pinning) : command_(std::move(command)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw errno_error("cannot make a channel to the command");
  }
  channel_ = Descriptor(ends[0]);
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
    relay_.emplace(pid_, command_);  // After the child, which then gets whatever the witnesses get.
    return;
  }
  channel_.close();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on must not orphan the job.
  std::signal(SIGCHLD, inherited_action);
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  const Failure failure = become(command_, pinning, childs_end.get());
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
  send(channel_.get(), "g", 1, MSG_NOSIGNAL);
  Failure failure;
  // A successful exec closes the other end without a message.
  if (recv(channel_.get(), &failure, sizeof failure, 0) <= 0) return;
  throw failure.exec_errno != 0 ? exec_error(command_, failure.exec_errno) : Error(failure.message.data());
}

ChildEnd Child::wait(const std::function<double()>& observe) {
  ChildEnd end;
  for (;;) {
    siginfo_t state{};
    if (waitid(P_PID, static_cast<id_t>(pid_), &state, WEXITED | WNOHANG | WNOWAIT) != 0) {
      throw errno_error("cannot wait for the command");
    }
    end.seconds = monotonic_seconds() - started_at_;
    const double pause = observe ? observe() : 3600;
    if (state.si_pid == pid_) break;
    relay_->relay_for(pause);
  }
  relay_.reset();
  wait4(pid_, &end.wait_status, 0, &end.usage);
  pid_ = -1;
  return end;
}

int mirror_exit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  const rlimit no_core{0, 0};  // Ours would overwrite the command's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  return 128 + number;
}

}  // namespace numawise
