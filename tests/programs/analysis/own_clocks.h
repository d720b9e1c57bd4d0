/* For programs with planted waits, which print by their own clocks how long their threads waited. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Works for that long by the clock, however fast the CPU is, and gives the time at the end. It is a macro so
 * that its samples are on the caller's line. */
#define work(seconds)                          \
  __extension__({                              \
    const double deadline = now() + (seconds); \
    double reached = 0;                        \
    unsigned long value = 1;                   \
    while (reached < deadline) {               \
      for (int turn = 0; turn < 300; ++turn) { \
        value *= value + 3;                    \
        __asm__ volatile("" : "+r"(value));    \
      }                                        \
      reached = now();                         \
    }                                          \
    reached;                                   \
  })

static inline double doze(double seconds) {
  const double start = now();
  struct timespec length = {0, (long)(seconds * 1e9)};
  nanosleep(&length, &length);
  return now() - start;
}

static inline double apart(const double times[2]) {
  return times[0] > times[1] ? times[0] - times[1] : times[1] - times[0];
}

/* In thread seconds. */
static struct {
  double serial, imbalance, locks, mpi, blocked;
} planted;

static inline void print_planted(int threads, double seconds) {
  const double all = threads * seconds;
  printf("{\"serial\": %f, \"imbalance\": %f, \"locks\": %f, \"mpi\": %f, \"blocked\": %f}\n",
         planted.serial / all, planted.imbalance / all, planted.locks / all, planted.mpi / all,
         planted.blocked / all);
}
