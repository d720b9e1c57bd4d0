/* tunable even|triangle|locked ITERATIONS
 *
 * OpenMP loops whose best launch is known. "even" scales. "triangle" has iterations of growing length under
 * schedule(runtime). "locked" does all its work on one shared cache line, inside a critical section. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* By the clock, since two virtual CPUs may compute hardly faster than one. */
static void keep_busy(double seconds) {
  for (const double end = omp_get_wtime() + seconds; omp_get_wtime() < end;) continue;
}

static void even(long count) {
#pragma omp parallel for schedule(dynamic)
  for (long i = 0; i < count; ++i) keep_busy(0.001);
}

static void triangle(long count) {
#pragma omp parallel for schedule(runtime)
  for (long i = 0; i < count; ++i) keep_busy(0.002 * (double)i / (double)count);
}

static void locked(long count) {
  volatile long shared = 0;
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count * 20000; ++i) {
#pragma omp critical
    shared = shared + 1;
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = strtol(argv[2], NULL, 10);
  if (strcmp(argv[1], "even") == 0) even(count);
  if (strcmp(argv[1], "triangle") == 0) triangle(count);
  if (strcmp(argv[1], "locked") == 0) locked(count);
  return 0;
}
