/* naive_jacobi NX NY NZ: the six-point solver as people first write it, with parallel first touch and
 * whatever the compiler makes of it. Prints the median MLUP/s of its sweeps. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SWEEPS = 15 };

static void sweep(double* restrict to, const double* restrict from, long nx, long ny, long nz) {
  const long row = nx + 2;
  const long plane = row * (ny + 2);
#pragma omp parallel for schedule(static)
  for (long z = 1; z <= nz; ++z) {
    for (long y = 1; y <= ny; ++y) {
      for (long i = z * plane + y * row + 1, end = i + nx; i < end; ++i)
        to[i] =
            (from[i - 1] + from[i + 1] + from[i - row] + from[i + row] + from[i - plane] + from[i + plane]) *
            (1.0 / 6);
    }
  }
}

static int rising(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const long nx = strtol(argv[1], NULL, 10);
  const long ny = strtol(argv[2], NULL, 10);
  const long nz = strtol(argv[3], NULL, 10);
  const long sites = (nx + 2) * (ny + 2) * (nz + 2);
  double* grids[2] = {malloc((size_t)sites * sizeof(double)), malloc((size_t)sites * sizeof(double))};
#pragma omp parallel for schedule(static)
  for (long i = 0; i < sites; ++i) grids[0][i] = grids[1][i] = (double)(i % 7);
  double seconds[SWEEPS];
  for (int n = 0; n < SWEEPS; ++n) {
    const double start = omp_get_wtime();
    sweep(grids[1 - n % 2], grids[n % 2], nx, ny, nz);
    seconds[n] = omp_get_wtime() - start;
  }
  qsort(seconds, SWEEPS, sizeof *seconds, rising);
  printf("%f\n", (double)(nx * ny * nz) / seconds[SWEEPS / 2] / 1e6);
  free(grids[0]);
  free(grids[1]);
  return 0;
}
