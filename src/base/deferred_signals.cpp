#include "base/deferred_signals.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace numawise {
namespace {

constexpr std::array signals_that_end_nothing{SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU};
constexpr std::array signals_of_faults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

std::atomic<int> first_deferred_signal = 0;
thread_local int living_deferrals = 0;

void defer_signal(int number, siginfo_t* signal, void* /*context*/) {
  if (std::ranges::count(signals_of_faults, number) > 0 && signal->si_code > 0) {
    std::signal(number, SIG_DFL);
    raise(number);
  }
  int none = 0;
  first_deferred_signal.compare_exchange_strong(none, number);
}

}  // namespace

DeferredSignals::DeferredSignals() {
  // A handler, unlike a mask, holds for every thread.
  struct sigaction deferring {};
  deferring.sa_sigaction = defer_signal;
  deferring.sa_flags = SA_SIGINFO | SA_RESTART;
  sigemptyset(&deferred_);
  if (living_deferrals++ > 0) return;  // The outer one has them all.
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction current {};
    if (std::ranges::count(signals_that_end_nothing, number) == 0 &&
        sigaction(number, nullptr, &current) == 0 && current.sa_handler == SIG_DFL &&
        sigaction(number, &deferring, nullptr) == 0)
      sigaddset(&deferred_, number);
  }
}

DeferredSignals::~DeferredSignals() {
  --living_deferrals;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if (sigismember(&deferred_, number) == 1) std::signal(number, SIG_DFL);
  }
  // One that an outer object has deferred is left to that.
  const int number = first_deferred_signal;
  if (number != 0 && sigismember(&deferred_, number) == 1) kill(getpid(), number);
}

bool DeferredSignals::any_has_come() { return first_deferred_signal != 0; }

}  // namespace numawise
