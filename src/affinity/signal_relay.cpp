#include "affinity/signal_relay.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/clock.hpp"

namespace numawise {
namespace {

/// How far apart the copies of one signal may be that is sent to each process of a job in turn.
constexpr double signal_hold_s = 0.2;
/// timeout(1) signals its child and, straight after, the group. The kernel may merge such a pair too.
constexpr double signal_merge_s = 0.02;
/// A handler may answer SIGTSTP with SIGSTOP. A SIGSTOP later than this came from someone else, who may
/// continue only the child.
constexpr double stop_answer_s = 2;

constexpr std::array job_control_stops{SIGTSTP, SIGTTIN, SIGTTOU};

bool is_stop_signal(int number) { return std::ranges::count(job_control_stops, number) > 0; }

/// The kernel drops pending stop signals for SIGCONT, and the other way round.
bool signals_cancel(int one, int other) {
  return (one == SIGCONT && is_stop_signal(other)) || (other == SIGCONT && is_stop_signal(one));
}

bool is_queued_signal(int number) { return number >= SIGRTMIN; }

bool concerns_only_launcher(const signalfd_siginfo& signal) {
  return signal.ssi_signo == SIGCHLD ||
         (signal.ssi_signo == SIGURG && signal.ssi_code == SI_QUEUE) ||  // From our own libraries.
         (signal.ssi_signo == SIGXCPU && signal.ssi_code == SI_KERNEL);  // Each process has its own limit.
}

}  // namespace

sigset_t SignalRelay::signals_to_block() {
  sigset_t signals{};
  sigfillset(&signals);
  for (const int number : job_control_stops) sigdelset(&signals, number);
  for (const int of_own_writes : {SIGPIPE, SIGXFSZ}) sigdelset(&signals, of_own_writes);
  return signals;
}

SignalRelay::SignalRelay(EventLoop& loop, pid_t child, const Command& command)
    : loop_(loop),
      next_update_(loop.after(HUGE_VAL, [this] { update(false); })),
      child_(child),
      inside_group_(SignalDetector::Group::callers, command),
      outside_group_(SignalDetector::Group::own, command) {}

void SignalRelay::begin() {
  sigprocmask(SIG_BLOCK, nullptr, &mask_before_);
  sigset_t relayed = signals_to_block();
  for (const int number : job_control_stops) sigaddset(&relayed, number);
  loop_.on_signals(relayed, [this](const signalfd_siginfo& signal) { hold(signal); });
  loop_.on_readable(inside_group_.socket(), [this] { update(true); });
  loop_.on_readable(outside_group_.socket(), [this] { update(true); });
}

void SignalRelay::end() {
  inside_group_.end();
  outside_group_.end();
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void SignalRelay::hold(const signalfd_siginfo& signal) {
  next_update_.restart(0);  // For SIGCHLD too, since the child may have stopped.
  if (concerns_only_launcher(signal)) return;
  Arrival arrival{static_cast<int>(signal.ssi_signo), monotonic_seconds()};
  if (signal.ssi_code == SI_QUEUE) std::memcpy(&arrival.value.emplace(), &signal.ssi_ptr, sizeof(sigval));
  std::erase_if(held_, [&](const Arrival& each) { return signals_cancel(each.number, arrival.number); });
  held_.push_back(arrival);
  if (is_stop_signal(arrival.number)) stop_request_ = arrival;
  if (arrival.number == SIGCONT) stop_request_.reset();
}

void SignalRelay::update(bool detector_has_report) {
  const double now = monotonic_seconds();
  loop_.handle_pending_signals();
  if (!held_.empty() || detector_has_report) take_detected_signals(now);
  drop_detected_signals();
  pass_on_due_signals(now);
  stop_with_child(now);
  next_update_.due = signal_hold_s + std::min(held_.empty() ? HUGE_VAL : held_.front().time,
                                              detected_.empty() ? HUGE_VAL : detected_.front().time);
}

void SignalRelay::take_detected_signals(double now) {
  const std::vector<int> inside = inside_group_.take_signals();
  const std::vector<int> outside = outside_group_.take_signals();
  for (const int number : getpgid(child_) == getpgrp() ? inside : outside) {
    // Copies that came to the detector since the last look may have merged on their way to the launcher.
    std::erase_if(detected_, [&](const Arrival& each) {
      return signals_cancel(each.number, number) ||
             (each.number == number && each.time == now && !is_queued_signal(number));
    });
    detected_.push_back({number, now});
  }
  loop_.handle_pending_signals();  // So that each signal to the group is now known from both sides.
}

void SignalRelay::drop_detected_signals() {
  for (auto seen = detected_.begin(); seen != detected_.end();) {
    const auto latest = std::ranges::find(held_.rbegin(), held_.rend(), seen->number, &Arrival::number);
    if (latest == held_.rend()) {
      ++seen;
      continue;
    }
    const Arrival copy = *latest;
    held_.erase(std::next(latest).base());
    seen = detected_.erase(seen);
    if (is_queued_signal(copy.number)) continue;
    std::erase_if(held_, [&](const Arrival& each) {
      return each.number == copy.number && each.time > copy.time - signal_merge_s;
    });
  }
}

void SignalRelay::pass_on_due_signals(double now) {
  const auto is_due = [&](const Arrival& each) { return each.time + signal_hold_s <= now; };
  for (const Arrival& each : held_) {
    if (!is_due(each)) break;
    each.value ? sigqueue(child_, each.number, *each.value) : kill(child_, each.number);
  }
  std::erase_if(held_, is_due);
  std::erase_if(detected_, is_due);
}

std::optional<int> SignalRelay::childs_stop_signal() const {
  siginfo_t state{};
  waitid(P_PID, static_cast<id_t>(child_), &state, WSTOPPED | WNOHANG | WNOWAIT);
  return state.si_pid == child_ ? std::optional(state.si_status) : std::nullopt;
}

/// A shell takes the terminal back when the launcher stops, so that must wait until the child has.
void SignalRelay::stop_with_child(double now) {
  const std::optional<int> cause = stop_request_ ? childs_stop_signal() : std::nullopt;
  if (!cause) return;
  const Arrival request = *std::exchange(stop_request_, std::nullopt);
  if (cause == SIGSTOP && now > request.time + stop_answer_s) return;
  sigset_t signals{};
  sigpending(&signals);
  if (sigismember(&signals, SIGCONT) == 1) return;
  signals = signal_set({request.number});
  // It stays pending for now. A SIGCONT from here on drops it, and an earlier one shows in the child's state.
  raise(request.number);
  if (childs_stop_signal()) {
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
  } else {
    const timespec at_once{};
    sigtimedwait(&signals, nullptr, &at_once);
  }
}

}  // namespace numawise
