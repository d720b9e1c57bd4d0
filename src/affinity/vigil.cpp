#include "affinity/vigil.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "affinity/processes.hpp"
#include "base/error.hpp"

namespace numawise {

Vigil::Vigil(std::optional<pid_t> process, std::initializer_list<int> more_signals) : process_(process) {
  sigset_t watched{};
  sigemptyset(&watched);
  sigaddset(&watched, SIGINT);
  sigaddset(&watched, SIGTERM);
  for (const int signal : more_signals) sigaddset(&watched, signal);
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP);  // Else the user ran nohup.
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC));
  if (!signals_) throw errno_error("cannot wait for signals");
#ifdef SYS_pidfd_open
  if (process) process_end_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, *process, 0)));
#endif
}

bool Vigil::process_has_ended() const {
  return std::ranges::all_of(read_threads(*process_), &ThreadState::is_zombie);
}

int Vigil::wait(const std::function<std::optional<double>()>& observe) {
  // Kernels before 5.3 cannot announce the end of a stranger.
  const bool must_look = process_ && !process_end_;
  while (const std::optional<double> pause = observe()) {
    const auto nanoseconds = static_cast<long>(std::clamp(*pause, 0.0, must_look ? 0.02 : 3600.0) * 1e9);
    const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {process_end_.get(), POLLIN, 0}}};
    ppoll(sources.data(), sources.size(), &limit, nullptr);
    signalfd_siginfo signal{};
    if (sources[0].revents != 0 && read(signals_.get(), &signal, sizeof signal) == sizeof signal)
      return static_cast<int>(signal.ssi_signo);
    if (sources[1].revents != 0 || (must_look && process_has_ended())) break;
  }
  return 0;
}

}  // namespace numawise
