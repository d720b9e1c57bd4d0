#include "affinity/signal_relay.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/clock.hpp"

namespace numawise {
namespace {

/// How far apart the copies of one signal may be that is sent to each process of a job in turn.
constexpr double signal_hold_s = 0.2;
/// timeout(1) signals its child and, straight after, the group. The kernel may merge such a pair too.
constexpr double signal_merge_s = 0.02;
/// A handler may answer SIGTSTP with SIGSTOP. A later SIGSTOP is another's, who may continue the child alone.
constexpr double stop_answer_s = 2;

constexpr std::array job_control_stops{SIGTSTP, SIGTTIN, SIGTTOU};

bool is_stop_signal(int number) { return std::ranges::count(job_control_stops, number) > 0; }

/// The kernel drops pending stop signals for SIGCONT, and the other way round.
bool signals_cancel(int one, int other) {
  return (one == SIGCONT && is_stop_signal(other)) || (other == SIGCONT && is_stop_signal(one));
}

bool is_queued_signal(int number) { return number >= SIGRTMIN; }

sigset_t relayed_signals() {
  sigset_t signals = SignalRelay::signals_to_block();
  for (const int number : job_control_stops) sigaddset(&signals, number);
  return signals;
}

bool concerns_only_wrapper(const signalfd_siginfo& signal) {
  return signal.ssi_signo == SIGCHLD ||
         (signal.ssi_signo == SIGURG && signal.ssi_code == SI_QUEUE) ||  // The shim's; see shim/ledger.h.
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

SignalRelay::SignalRelay(pid_t child, const Command& command)
    : child_(child),
      signals_([] {
        const sigset_t relayed = relayed_signals();
        Descriptor signals(signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK));
        if (!signals) throw errno_error("cannot wait for signals", "check ulimit -n");
        return signals;
      }()),
      inside_group_(Witness::Group::callers, command),
      outside_group_(Witness::Group::own, command) {}

SignalRelay::~SignalRelay() {
  if (mask_before_waiting_) sigprocmask(SIG_SETMASK, &*mask_before_waiting_, nullptr);
}

bool SignalRelay::take_own_signals(double now) {
  bool wakes = false;
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) == sizeof signal;) {
    Arrival arrival{static_cast<int>(signal.ssi_signo), now};
    wakes = wakes || arrival.number == SIGCHLD || arrival.number == SIGURG;
    if (concerns_only_wrapper(signal)) continue;
    if (signal.ssi_code == SI_QUEUE) std::memcpy(&arrival.value.emplace(), &signal.ssi_ptr, sizeof(sigval));
    std::erase_if(held_, [&](const Arrival& each) { return signals_cancel(each.number, arrival.number); });
    held_.push_back(arrival);
    if (is_stop_signal(arrival.number)) stop_request_ = arrival;
    if (arrival.number == SIGCONT) stop_request_.reset();
  }
  return wakes;
}

bool SignalRelay::take_all_signals(double now) {
  const std::vector<int> inside = inside_group_.take_signals();
  const std::vector<int> outside = outside_group_.take_signals();
  for (const int number : getpgid(child_) == getpgrp() ? inside : outside) {
    // Copies that came to the witness since the last look may have merged on their way to the wrapper.
    std::erase_if(witnessed_, [&](const Arrival& each) {
      return signals_cancel(each.number, number) ||
             (each.number == number && each.time == now && !is_queued_signal(number));
    });
    witnessed_.push_back({number, now});
  }
  return take_own_signals(now);  // So that each signal to the group is now known from both sides.
}

void SignalRelay::drop_witnessed_signals() {
  for (auto seen = witnessed_.begin(); seen != witnessed_.end();) {
    const auto latest = std::ranges::find(held_.rbegin(), held_.rend(), seen->number, &Arrival::number);
    if (latest == held_.rend()) {
      ++seen;
      continue;
    }
    const Arrival copy = *latest;
    held_.erase(std::next(latest).base());
    seen = witnessed_.erase(seen);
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
  std::erase_if(witnessed_, is_due);
}

std::optional<int> SignalRelay::childs_stop_signal() const {
  siginfo_t state{};
  waitid(P_PID, static_cast<id_t>(child_), &state, WSTOPPED | WNOHANG | WNOWAIT);
  return state.si_pid == child_ ? std::optional(state.si_status) : std::nullopt;
}

/// A shell takes the terminal back when the wrapper stops, so that must wait until the child has.
void SignalRelay::stop_with_child(double now) {
  const std::optional<int> cause = stop_request_ ? childs_stop_signal() : std::nullopt;
  if (!cause) return;
  const Arrival request = *std::exchange(stop_request_, std::nullopt);
  if (cause == SIGSTOP && now > request.time + stop_answer_s) return;
  sigset_t signals{};
  sigpending(&signals);
  if (sigismember(&signals, SIGCONT) == 1) return;
  sigemptyset(&signals);
  sigaddset(&signals, request.number);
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

void SignalRelay::relay_for(double seconds) {
  if (!mask_before_waiting_) {
    const sigset_t relayed = relayed_signals();
    sigprocmask(SIG_BLOCK, &relayed, &mask_before_waiting_.emplace());
  }
  const double end = monotonic_seconds() + seconds;
  for (bool is_over = false; !is_over;) {
    double until = end;
    if (!held_.empty()) until = std::min(until, held_.front().time + signal_hold_s);
    if (!witnessed_.empty()) until = std::min(until, witnessed_.front().time + signal_hold_s);
    const auto nanoseconds = static_cast<long>(std::clamp(until - monotonic_seconds(), 0.0, 3600.0) * 1e9);
    const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    std::array<pollfd, 3> sources{{{signals_.get(), POLLIN, 0},
                                   {inside_group_.descriptor(), POLLIN, 0},
                                   {outside_group_.descriptor(), POLLIN, 0}}};
    ppoll(sources.data(), sources.size(), &limit, nullptr);
    const double now = monotonic_seconds();
    is_over = take_own_signals(now) || now >= end;
    if (!held_.empty() || sources[1].revents != 0 || sources[2].revents != 0)
      is_over = take_all_signals(now) || is_over;
    drop_witnessed_signals();
    pass_on_due_signals(now);
    stop_with_child(now);
  }
}

}  // namespace numawise
