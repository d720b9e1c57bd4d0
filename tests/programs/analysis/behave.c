/* A program that works, and then does what its arguments say, one after the other. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t received[NSIG];
static _Thread_local volatile unsigned long sink;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double seconds, unsigned long factor) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int i = 0; i < 100000; ++i) sink = sink * factor + 1;
  }
}

__attribute__((noinline)) static void first_work(double seconds) { spin(seconds, 3); }
__attribute__((noinline)) static void later_work(double seconds) { spin(seconds, 5); }

static void count_signal(int number) { ++received[number]; }

static void* work_with_all_signals_blocked(void* unused) {
  sigset_t mask;
  later_work(0.2);
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    if (sigismember(&mask, number) != 1) printf("signal %d is not blocked\n", number);
  }
  return unused;
}

/* Prints only what is wrong. */
static void use_signals_and_timers(void) {
  const struct sigaction action = {.sa_handler = count_signal};
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction before;
    if (sigaction(number, &action, &before) == 0 && before.sa_handler != SIG_DFL &&
        before.sa_handler != SIG_IGN)
      printf("signal %d had a handler\n", number);
  }
  for (int round = 0; round < 100; ++round) {
    first_work(0.001);
    if (poll(NULL, 0, 1) != 0) printf("poll failed with %d\n", errno);
  }
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 20000}}, NULL);
  alarm(100);
  first_work(0.1);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) raise(number);
  for (int number = 1; number < NSIG; ++number) {
    if (received[number] != (number == SIGPROF || number >= SIGRTMIN))
      printf("signal %d came %d times\n", number, received[number]);
  }
  if (alarm(0) < 60) puts("the alarm has changed");
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, work_with_all_signals_blocked, NULL);
  pthread_join(thread, NULL);
}

static void* return_at_once(void* unused) { return unused; }

static void start_short_threads(void) {
  for (int i = 0; i < 6000; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, return_at_once, NULL) != 0) abort();
    pthread_join(thread, NULL);
  }
}

static void* work_in_thread(void* unused) {
  later_work(0.2);
  return unused;
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 1; i < argc; ++i) {
    const char* step = argv[i];
    pthread_t thread;
    if (strcmp(step, "work") == 0) first_work(0.2);
    if (strcmp(step, "later") == 0) later_work(0.2);
    if (strcmp(step, "signals") == 0) use_signals_and_timers();
    if (strcmp(step, "short-threads") == 0) start_short_threads();
    if (strcmp(step, "thread") == 0 && pthread_create(&thread, NULL, work_in_thread, NULL) == 0)
      pthread_detach(thread);
    if (strcmp(step, "end-main-thread") == 0) pthread_exit(NULL);
    if (strcmp(step, "close-all") == 0) {
      for (int file = 3; file < 1024; ++file) close(file);
    }
    if (strcmp(step, "ignore-term") == 0) signal(SIGTERM, SIG_IGN);
    if (strcmp(step, "ready") == 0) puts("ready");
    if (strcmp(step, "forever") == 0) first_work(600);
    if (strcmp(step, "fork") == 0 && fork() != 0) return wait(NULL) < 0;
    if (strcmp(step, "exec") == 0) execv(argv[i + 1], argv + i + 1);
    if (strncmp(step, "raise=", 6) == 0) raise(atoi(step + 6));
    if (strncmp(step, "exit=", 5) == 0) _exit(atoi(step + 5));
  }
  return 0;
}
