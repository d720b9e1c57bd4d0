/* Puts an array on the wrong NUMA node, in each way that perfctr --analyze tells apart. placement.cpp and
 * placement.f90 do the same.
 *
 * usage: placement CASE MEGABYTES SWEEPS
 *
 *   healthy    each thread touches its own part first; the twin of the next five
 *   serial     one thread touches all of it first
 *   reversed   the threads touch it first in reverse order
 *   changing   the parts change hands three times
 *   dynamic    the schedule is dynamic
 *   wandering  the threads move three times, unless they are pinned
 *   followed   like changing, with next touch
 *   shared     one thread fills a table, which all read at random
 *   spread     the same, but all fill it
 *   copied     the same, but each has a copy
 *
 * Beside that array there is one that is placed well, and one that is placed badly but hardly used. Each loop
 * uses one array, because an emulator takes all samples at the head of a loop. The arrays are not freed,
 * because an emulated perfctr may be seconds behind when it asks where their pages are. */
#include <numawise/next_touch.h>
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void wander(int steps);
int has_sweep_left(int sweeps_for_thread);

static const char* chosen;
static long count;

static int is(const char* name) { return strcmp(chosen, name) == 0; }

static long start_of(int part) { return count * part / omp_get_num_threads(); }

static void fill(uint64_t* array, long begin, long end) {
  for (long i = begin; i < end; ++i) array[i] = (uint64_t)i; /* touches */
}

static void update(uint64_t* array, long begin, long end) {
  for (long i = begin; i < end; ++i) array[i] += (uint64_t)i;
}

static uint64_t look_up(const uint64_t* table, uint64_t state) {
  uint64_t sum = 0;
  for (int i = 0; i < 200000; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    sum += table[(state >> 32U) * (uint64_t)count >> 32U];
  }
  return sum;
}

static uint64_t read_table(uint64_t* table, int sweeps) {
  uint64_t sum = 0;
  if (is("shared")) fill(table, 0, count);
#pragma omp parallel reduction(+ : sum)
  {
    const int thread = omp_get_thread_num();
    uint64_t* copy = is("copied") ? malloc((size_t)count * sizeof *copy) : NULL;
    if (copy != NULL) fill(copy, 0, count);
    if (is("spread")) fill(table, start_of(thread), start_of(thread + 1));
#pragma omp barrier
    while (has_sweep_left(sweeps)) sum += look_up(copy != NULL ? copy : table, sum + (uint64_t)thread);
    free(copy);
  }
  return sum;
}

static void sweep(uint64_t* suspect, uint64_t* good, int phase) {
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const int threads = omp_get_num_threads();
    const int shift = phase * threads / 2;
    const int part = is("changing") || is("followed") ? (thread + shift) % threads : thread;
    if (is("wandering")) wander(shift);
    if (is("dynamic")) {
#pragma omp for schedule(dynamic)
      for (int block = 0; block < 256; ++block)
        update(suspect, count * block / 256, count * (block + 1) / 256);
    } else {
      update(suspect, start_of(part), start_of(part + 1));
    }
    update(good, start_of(thread), start_of(thread + 1));
  }
}

static void run_sweeps(uint64_t* suspect, int sweeps) {
  const size_t bytes = (size_t)count * sizeof(uint64_t);
  uint64_t* good = malloc(bytes); /* allocates good */
  uint64_t* cold = malloc(bytes / 8);
  if (good == NULL || cold == NULL) abort();
  fill(cold, 0, count / 8);
  if (is("serial")) fill(suspect, 0, count);
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const int part = is("reversed") ? omp_get_num_threads() - 1 - thread : thread;
    if (is("wandering")) wander(0);
    if (!is("serial")) fill(suspect, start_of(part), start_of(part + 1));
    fill(good, start_of(thread), start_of(thread + 1));
    update(cold, start_of(thread) / 8, start_of(thread + 1) / 8);
  }
  for (int phase = 0; phase < 4; ++phase) {
    if (is("followed")) sleep(1); /* So that perfctr locates the pages before they move again. */
    if (is("followed") && numawise_next_touch(suspect, bytes, 0) != 0) abort();
    for (int step = 0; step < sweeps / 4; ++step) sweep(suspect, good, phase);
  }
  if (is("followed")) numawise_next_touch_cancel(suspect, bytes);
  exit(suspect[1] + good[1] + cold[1] == 0);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  chosen = argv[1];
  count = strtol(argv[2], NULL, 10) * 1000000 / 8;
  const int sweeps = (int)strtol(argv[3], NULL, 10);
  uint64_t* suspect = malloc((size_t)count * sizeof *suspect); /* allocates suspect */
  if (suspect == NULL) return 1;
  if (!is("shared") && !is("spread") && !is("copied")) run_sweeps(suspect, sweeps);
  exit(read_table(suspect, sweeps) == 0);
}
