/* Two OpenMP threads that write to the same cache lines in several ways, or to lines of their own.
 * usage: shared_lines WAY SECONDS_OF_CPU_TIME */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ELEMENTS = 65536, STEPS = 100000 };

struct {
  _Alignas(128) volatile long sent;
  volatile long received;
} traffic;

static void count(volatile long* counter) {
  for (long step = 0; step < STEPS; ++step) *counter += step; /* the counter's write */
}

static void sweep(double* values) {
  for (int pass = 0; pass < 2; ++pass) {
#pragma omp for schedule(runtime) nowait
    for (int i = 0; i < ELEMENTS; ++i) values[i] += 1;
  }
}

static void interleave(long* values, int thread) {
  for (int pass = 0; pass < 200; ++pass) {
    for (int i = thread; i < 64; i += 2) {
      __atomic_fetch_add(&values[i], 1, __ATOMIC_RELAXED); /* the interleaved write */
    }
  }
}

static void fill_histogram(long* bins, unsigned long random) {
  for (long step = 0; step < STEPS / 10; ++step) {
    random = random * 6364136223846793005 + 1;
    __atomic_fetch_add(&bins[random >> 58], 1, __ATOMIC_RELAXED);
  }
}

int main(int argument_count, char** arguments) {
  if (argument_count != 3) return 2;
  const char* way = arguments[1];
  char* block = calloc(1 << 20, 1); /* the block */
  long* counters = (long*)(block + 128 - (size_t)block % 128);
  omp_set_schedule(strcmp(way, "dynamic") == 0 ? omp_sched_dynamic : omp_sched_static,
                   strcmp(way, "dynamic") == 0 ? 2048 : 0);
  long rounds = 0;
  for (; (double)clock() < strtod(arguments[2], NULL) * CLOCKS_PER_SEC; ++rounds) {
#pragma omp parallel num_threads(2)
    for (int repeat = 0; repeat < 10; ++repeat) {
      const int thread = omp_get_thread_num();
      if (strcmp(way, "adjacent") == 0) count(&counters[thread]);
      if (strcmp(way, "padded") == 0) count(&counters[32L * thread]);
      if (strcmp(way, "one_counter") == 0) count(counters);
      if (strcmp(way, "fields") == 0) count(thread == 0 ? &traffic.sent : &traffic.received);
      if (strcmp(way, "interleaved") == 0) interleave(counters, thread);
      if (strcmp(way, "histogram") == 0) fill_histogram(counters, 2 * rounds + thread);
      /* The two halves meet in the middle of a line, but are too long for that to matter. */
      if (strcmp(way, "chunks") == 0 || strcmp(way, "dynamic") == 0) sweep((double*)counters + 4);
    }
  }
  printf("%ld\n", rounds);
  free(block);
  return 0;
}
