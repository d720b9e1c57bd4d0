/* The Triad loop of the STREAM benchmark, as its users build it: static arrays, OpenMP, and whatever the
 * compiler makes of it. Prints the mean GB/s over SWEEPS sweeps of 2,048,000,000 bytes. */
#include <omp.h>
#include <stdio.h>

enum { ELEMENTS = 2048000000 / 24, SWEEPS = 5 };

static double a[ELEMENTS], b[ELEMENTS], c[ELEMENTS];

int main(void) {
#pragma omp parallel for
  for (long i = 0; i < ELEMENTS; ++i) a[i] = b[i] = c[i] = 1;
  double start = 0;
  for (int sweep = -1; sweep < SWEEPS; ++sweep) {
    if (sweep == 0) start = omp_get_wtime();
#pragma omp parallel for
    for (long i = 0; i < ELEMENTS; ++i) a[i] = b[i] + 3 * c[i];
  }
  printf("%f\n", 24.0 * ELEMENTS * SWEEPS / (omp_get_wtime() - start) / 1e9);
  return a[ELEMENTS - 1] == 4 ? 0 : 1;
}
