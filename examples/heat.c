/* The Jacobi solver that the workshop uses. It computes how heat spreads through a cube.
 *
 * usage: heat SITES [ROWS_IN_A_BLOCK [serial]]
 *
 * SITES is the length of a side of the cube. With "serial", one thread initializes all the data. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#endif
#include <numawise/marker.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { sweeps = 10 };

/* Does one sweep over the cube. Every thread calls this, and updates its own share of the layers. */
static void sweep(double* restrict to, const double* restrict from, long n, long block) {
  double updates = 0;
  numawise_marker_start("sweep");
  for (long first = 1; first < n - 1; first += block) {
    const long end = first + block < n - 1 ? first + block : n - 1;
#pragma omp for schedule(static) nowait
    for (long z = 1; z < n - 1; ++z) {
      for (long y = first; y < end; ++y) {
        const long row = (z * n + y) * n;
        for (long i = row + 1; i < row + n - 1; ++i)
          to[i] =
              (from[i - 1] + from[i + 1] + from[i - n] + from[i + n] + from[i - n * n] + from[i + n * n]) *
              (1.0 / 6);
      }
      updates += (double)((end - first) * (n - 2));
    }
  }
#pragma omp barrier
  numawise_marker_stop("sweep");
  /* An update moves at least 24 bytes: 8 for the load, 8 for the store, and 8 because the store reads its
   * cache line first. */
  numawise_marker_work("sweep", 6 * updates, 24 * updates);
}

/* The first write to a page causes a page fault, and Linux then chooses the NUMA node for the page. So these
 * counts show which thread placed the pages. */
static void print_page_faults(void) {
  fputs("page faults of each thread:", stdout);
#pragma omp parallel
#pragma omp for ordered schedule(static, 1)
  for (int thread = 0; thread < omp_get_num_threads(); ++thread) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
#pragma omp ordered
    printf(" %ld", usage.ru_minflt);
  }
  putchar('\n');
}

int main(int argc, char** argv) {
  const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  const long block = argc > 2 ? strtol(argv[2], NULL, 10) : n;
  if (n < 3 || n > 10000 || block < 1 || block > n) {
    fputs("usage: heat SITES [ROWS_IN_A_BLOCK [serial]]\n", stderr);
    return 2;
  }
  const long sites = n * n * n;
  double* grids = malloc(2 * (size_t)sites * sizeof *grids);
  if (grids == NULL) {
    perror("heat");
    return 1;
  }
#pragma omp parallel for schedule(static) if (argc < 4)
  for (long z = 0; z < n; ++z) {
    for (long i = z * n * n; i < (z + 1) * n * n; ++i) grids[i] = grids[sites + i] = z == 0 ? 100 : 0;
  }
  print_page_faults();

  const double started_at = omp_get_wtime();
#pragma omp parallel
  for (int step = 0; step < sweeps; ++step)
    sweep(grids + (step + 1) % 2 * sites, grids + step % 2 * sites, n, block);
  const double seconds = omp_get_wtime() - started_at;
  printf("%.0f MLUP/s; beside the hot face it is %.3f degrees\n",
         (double)(sweeps * (n - 2) * (n - 2) * (n - 2)) / seconds / 1e6, grids[(n + n / 2) * n + n / 2]);
  free(grids);
  return 0;
}
