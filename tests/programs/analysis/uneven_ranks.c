/* usage: uneven_ranks SECONDS_OF_RANK_0 SECONDS_OF_THE_OTHERS
 * Each rank works for so long, in five steps with a barrier after each. It prints what its own clock saw. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void work_until(double end) {
  static volatile unsigned long state;
  while (now() < end) {
    for (int i = 0; i < 100000; ++i) state = state * 3 + 1;
  }
}

int main(int argc, char** argv) {
  enum { steps = 5 };
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double seconds = strtod(argv[rank == 0 ? 1 : 2], NULL);
  double worked = 0;
  const double started_at = now();
  for (int step = 0; step < steps; ++step) {
    const double before = now();
    work_until(before + seconds / steps);
    worked += now() - before;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  printf("rank %d worked %f waited %f\n", rank, worked, now() - started_at - worked);
  MPI_Finalize();
  return 0;
}
