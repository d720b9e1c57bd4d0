/* usage: waits_mpi RATIO [poll]. Rank 1 works RATIO times as long as rank 0. Each prints its rank, its
 * seconds in MPI and outside it, and those in MPI_Init and MPI_Finalize. */
#include <mpi.h>

#include "own_clocks.h"

static void meet(int polls) {
  int value = 1;
  if (!polls) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

int main(int count, char** arguments) {
  const double begun = now();
  MPI_Init(&count, &arguments);
  const double start = now();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 50; ++step) {
#ifdef _OPENMP
#pragma omp parallel
#endif
    work(rank == 1 ? 0.0103 : 0.0103 / atof(arguments[1]));
    const double before = now();
    meet(count > 2);
    planted.mpi += now() - before;
  }

  /* The call with the most arguments. */
  int received = -1;
  MPI_Status status;
  MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 7, &received, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, &status);
  const double seconds = now() - start;
  MPI_Finalize();
  printf("%d %f %f %f\n", rank, planted.mpi, seconds - planted.mpi, now() - begun - seconds);
  return received == 1 - rank && status.MPI_TAG == 7 ? 0 : 1;
}
