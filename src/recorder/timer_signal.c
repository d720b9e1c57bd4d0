/* Hides the timer's signal from a program that blocks all signals, or gives all of them a handler. */
#include <errno.h>
#include <pthread.h>

#include "recorder/timer.h"

PER_THREAD bool program_blocks_timer_signal;

static bool is_taken_over;
static struct sigaction programs_action;
static __typeof__(sigaction)* next_sigaction;
static __typeof__(pthread_sigmask)* next_sigmask;

/* Early, since the first use may be in a signal handler, where dlsym is not safe. */
__attribute__((constructor)) static void find_signal_functions(void) {
  if (next_sigaction != NULL) return;
  next_sigmask = next_function("pthread_sigmask", NULL);
  next_sigaction = next_function("sigaction", NULL);
}

void take_over_timer_signal(void (*handler)(int, siginfo_t*, void*)) {
  find_signal_functions();
  if (!is_taken_over) {
    /* On the alternate stack if there is one, since Go's threads have no room on their own. */
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* A handler of the program's must not interrupt ours, since it may never return. */
    sigfillset(&action.sa_mask);
    is_taken_over = next_sigaction(TIMER_SIGNAL, &action, &programs_action) == 0;
  }
  sigset_t own;
  sigset_t before;
  sigemptyset(&own);
  sigaddset(&own, TIMER_SIGNAL);
  next_sigmask(SIG_UNBLOCK, &own, &before);
  if (sigismember(&before, TIMER_SIGNAL) == 1) program_blocks_timer_signal = true;
}

void pass_signal_to_program(siginfo_t* info, void* context) {
  if (programs_action.sa_handler == SIG_IGN) return;
  if (programs_action.sa_handler == SIG_DFL) {
    next_sigaction(TIMER_SIGNAL, &programs_action, NULL);
    raise(TIMER_SIGNAL);
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(TIMER_SIGNAL, info, context);
  } else {
    programs_action.sa_handler(TIMER_SIGNAL);
  }
}

INTERPOSED int sigaction(int number, const struct sigaction* action, struct sigaction* old) {
  find_signal_functions();
  if (!is_taken_over || number != TIMER_SIGNAL) return next_sigaction(number, action, old);
  const struct sigaction before = programs_action;
  if (action != NULL) programs_action = *action;
  if (old != NULL) *old = before;
  return 0;
}

/* glibc's does not go through sigaction. */
static sighandler_t set_handler(const char* name, sighandler_t (**next)(int, sighandler_t), int number,
                                sighandler_t handler) {
  if (*next == NULL) *next = next_function(name, NULL);
  if (!is_taken_over || number != TIMER_SIGNAL) return (*next)(number, handler);
  const sighandler_t before = programs_action.sa_handler;
  programs_action = (struct sigaction){.sa_handler = handler};
  return before;
}

INTERPOSED sighandler_t signal(int number, sighandler_t handler) {
  static sighandler_t (*next)(int, sighandler_t);
  return set_handler("signal", &next, number, handler);
}

/* What signal() stands for in a program that is compiled as strict ISO C. */
INTERPOSED sighandler_t iso_signal(int number, sighandler_t handler) __asm__("__sysv_signal");
sighandler_t iso_signal(int number, sighandler_t handler) {
  static sighandler_t (*next)(int, sighandler_t);
  return set_handler("__sysv_signal", &next, number, handler);
}

static int change_mask(int how, const sigset_t* signals, sigset_t* old) {
  find_signal_functions();
  if (!is_taken_over) return next_sigmask(how, signals, old);
  sigset_t others;
  const bool is_named = signals != NULL && sigismember(signals, TIMER_SIGNAL) == 1;
  if (signals != NULL) {
    others = *signals;
    sigdelset(&others, TIMER_SIGNAL);
  }
  const int error = next_sigmask(how, signals != NULL ? &others : NULL, old);
  if (error != 0) return error;
  if (old != NULL && program_blocks_timer_signal) sigaddset(old, TIMER_SIGNAL);
  if (signals != NULL && (is_named || how == SIG_SETMASK))
    program_blocks_timer_signal = is_named && how != SIG_UNBLOCK;
  return 0;
}

INTERPOSED int pthread_sigmask(int how, const sigset_t* signals, sigset_t* old) {
  return change_mask(how, signals, old);
}

INTERPOSED int sigprocmask(int how, const sigset_t* signals, sigset_t* old) {
  const int error = change_mask(how, signals, old);
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}
