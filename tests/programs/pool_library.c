/* A library with a pool of threads, to be copied under other libraries' names. As OpenBLAS does, it starts a
 * thread for each further CPU of its caller's mask. All work for SPIN_MS and report their masks. */
#include <pthread.h>
#include <time.h>

#include "report.h"

enum { MAX_THREADS = 64 };

static void* work(void* number) {
  const char* setting = getenv("SPIN_MS");
  const long wanted_ms = setting != NULL ? strtol(setting, NULL, 10) : 0;
  for (struct timespec used = {0}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < wanted_ms;)
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  report("t", *(long*)number);
  return NULL;
}

void run_team(void) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0 || CPU_COUNT(&mask) > MAX_THREADS) abort();
  const long count = CPU_COUNT(&mask);
  pthread_t threads[MAX_THREADS];
  long numbers[MAX_THREADS] = {0};
  for (long i = 1; i < count; ++i) {
    numbers[i] = i;
    if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0) abort();
  }
  work(&numbers[0]);
  for (long i = 1; i < count; ++i) pthread_join(threads[i], NULL);
}
