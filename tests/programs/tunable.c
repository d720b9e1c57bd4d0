/* tunable even|triangle|locked ITERATIONS
 *
 * OpenMP loops whose best launch is known. "even" scales. "triangle" has iterations of growing length under
 * schedule(runtime). "locked" does all its work on one shared cache line, inside a critical section.
 * It prints its rate. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void compute(long steps) {
  volatile double value = 1;
  for (long step = 0; step < steps; ++step) value = value * 0.999 + 1;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = strtol(argv[2], NULL, 10);
  const double started_at = omp_get_wtime();
  if (strcmp(argv[1], "even") == 0) {
#pragma omp parallel for schedule(dynamic)
    for (long i = 0; i < count; ++i) compute(100000);
  } else if (strcmp(argv[1], "triangle") == 0) {
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < count; ++i) compute(200000 * i / count);
  } else {
    volatile long shared = 0;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < count * 20000; ++i) {
#pragma omp critical
      shared = shared + 1;
    }
  }
  printf("Rate: %g per second\n", (double)count / (omp_get_wtime() - started_at));
  return 0;
}
