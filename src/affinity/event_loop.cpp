#include "affinity/event_loop.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cmath>

#include "affinity/processes.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"

namespace numawise {

sigset_t signal_set(const std::vector<int>& numbers) {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

void EventLoop::Timer::restart(double seconds) { due = monotonic_seconds() + seconds; }

EventLoop::EventLoop() : signal_file_(signalfd(-1, &handled_signals_, SFD_CLOEXEC | SFD_NONBLOCK)) {
  if (!signal_file_) throw errno_error("cannot wait for signals", "check ulimit -n");
}

EventLoop::Timer& EventLoop::after(double seconds, Action action) {
  return timers_.emplace_back(Timer{std::move(action), monotonic_seconds() + seconds});
}

EventLoop::Timer& EventLoop::every(double seconds, Action action) {
  return timers_.emplace_back(Timer{std::move(action), monotonic_seconds() + seconds, seconds});
}

void EventLoop::on_readable(const Descriptor& descriptor, Action action) {
  readers_.emplace_back(&descriptor, std::move(action));
}

void EventLoop::on_signals(const sigset_t& signals, SignalAction action) {
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  sigorset(&handled_signals_, &handled_signals_, &signals);
  signalfd(signal_file_.get(), &handled_signals_, 0);
  signal_actions_.emplace_back(signals, std::move(action));
}

void EventLoop::on_signal(int number, SignalAction action) {
  on_signals(signal_set({number}), std::move(action));
}

void EventLoop::stop_on_interrupt() {
  sigset_t signals = signal_set({SIGINT, SIGTERM});
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Else the user ran nohup.
  on_signals(signals, [this](const signalfd_siginfo& signal) {
    interrupt_ = static_cast<int>(signal.ssi_signo);
    stop();
  });
}

void EventLoop::stop_when_ended(pid_t process) {
#ifdef SYS_pidfd_open
  process_file_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  if (process_file_) return on_readable(process_file_, [this] { stop(); });
#endif
  // Kernels before 5.3 announce only the end of a child.
  every(0.02, [this, process] {
    if (std::ranges::all_of(read_threads(process), &ThreadState::is_zombie)) stop();
  });
}

int EventLoop::run() {
  is_stopped_ = false;
  interrupt_ = 0;
  while (!is_stopped_) {
    wait_and_handle_input();
    run_due_timers();
  }
  return interrupt_;
}

void EventLoop::handle_pending_signals() {
  signalfd_siginfo signal{};
  while (!is_stopped_ && read(signal_file_.get(), &signal, sizeof signal) == sizeof signal) {
    for (std::size_t i = 0; i < signal_actions_.size() && !is_stopped_; ++i) {
      const auto& [signals, action] = signal_actions_[i];
      if (sigismember(&signals, static_cast<int>(signal.ssi_signo)) == 1) action(signal);
    }
  }
}

void EventLoop::wait_and_handle_input() {
  std::vector<pollfd> sources{{signal_file_.get(), POLLIN, 0}};
  for (const auto& reader : readers_) sources.push_back({reader.first->get(), POLLIN, 0});
  const double now = monotonic_seconds();
  double seconds = 3600;  // Any timespec can hold an hour.
  for (const Timer& timer : timers_) seconds = std::clamp(timer.due - now, 0.0, seconds);
  const auto nanoseconds = static_cast<long>(seconds * 1e9);
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  ppoll(sources.data(), sources.size(), &limit, nullptr);

  if (sources.front().revents != 0) handle_pending_signals();
  for (std::size_t i = 1; i < sources.size() && !is_stopped_; ++i) {
    if (sources[i].revents != 0) readers_[i - 1].second();
  }
}

void EventLoop::run_due_timers() {
  const double now = monotonic_seconds();
  for (std::size_t i = 0; i < timers_.size() && !is_stopped_; ++i) {
    Timer& timer = timers_[i];
    if (timer.due > now) continue;
    timer.due = timer.period > 0 ? now + timer.period - std::fmod(now - timer.due, timer.period) : HUGE_VAL;
    timer.action();
  }
}

}  // namespace numawise
