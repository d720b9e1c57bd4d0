#include "memory/fault_handler.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <utility>

#include "include/numawise/next_touch.h"

namespace numawise {
namespace {

// A program may put its handler on top of ours, and we ours on top of that again. Each of our places in the
// chain has its own entry point, so that "call the previous one" never leads in a circle.
constexpr std::size_t chain_places = 8;
std::array<struct sigaction, chain_places> handler_below;
std::size_t places_used = 0;

void pass_on(struct sigaction& below, siginfo_t* info, void* context) {
  const struct sigaction action = below;
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    signal(SIGSEGV, SIG_DFL);  // A real fault now repeats, and leaves its own address in the core file.
    if (was_sent) raise(SIGSEGV);
    return;
  }
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) below.sa_handler = SIG_DFL;
  sigset_t mask;
  sigorset(&mask, &static_cast<ucontext_t*>(context)->uc_sigmask, &action.sa_mask);
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(SIGSEGV, info, context);
  action.sa_handler(SIGSEGV);
}

template <std::size_t Place>
void on_fault(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code == SEGV_ACCERR && numawise_next_touch_fault(info->si_addr) == 1) return;
  pass_on(handler_below[Place], info, context);
}

constexpr auto entry_points = []<std::size_t... Places>(std::index_sequence<Places...>) {
  return std::array{&on_fault<Places>...};
}(std::make_index_sequence<chain_places>());

}  // namespace

bool intercept_faults() {
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  for (const auto entry : entry_points) {
    if (current.sa_sigaction == entry) return true;
  }
  std::size_t place = 0;
  while (place < places_used && handler_below[place].sa_handler != current.sa_handler) ++place;
  if (place == chain_places) return false;
  if (place == places_used) ++places_used;
  handler_below[place] = current;
  struct sigaction ours {};
  ours.sa_sigaction = entry_points[place];
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&ours.sa_mask);  // Another handler that touched an armed page just now would end the process.
  return sigaction(SIGSEGV, &ours, nullptr) == 0;
}

}  // namespace numawise
