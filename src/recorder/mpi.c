/* Times the calls of MPI that can block, without knowing which MPI it is. The bindings for Fortran call these
 * functions too. The other calls are too short to time, and are known from the samples. */
#include <errno.h>

#include "recorder/late_binding.h"
#include "recorder/waits.h"

/* clang-format off */
#define BLOCKING_FUNCTIONS(X) \
  X(Send) X(Ssend) X(Rsend) X(Recv) X(Mrecv) X(Sendrecv) X(Sendrecv_replace) X(Probe) X(Mprobe) \
  X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Buffer_detach) \
  X(Barrier) X(Bcast) X(Reduce) X(Allreduce) X(Reduce_scatter) X(Reduce_scatter_block) X(Scan) X(Exscan) \
  X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv) \
  X(Alltoall) X(Alltoallv) X(Alltoallw) \
  X(Neighbor_allgather) X(Neighbor_allgatherv) X(Neighbor_alltoall) X(Neighbor_alltoallv) \
  X(Neighbor_alltoallw) \
  X(Comm_dup) X(Comm_split) X(Comm_split_type) X(Comm_create) X(Comm_create_group) X(Comm_spawn) \
  X(Comm_accept) X(Comm_connect) X(Intercomm_create) X(Cart_create) X(Cart_sub) X(Dist_graph_create_adjacent) \
  X(Win_create) X(Win_allocate) X(Win_allocate_shared) X(Win_free) X(Win_fence) X(Win_start) X(Win_complete) \
  X(Win_wait) X(Win_lock) X(Win_unlock) X(Win_unlock_all) X(Win_flush) X(Win_flush_all) \
  X(File_open) X(File_close) X(File_sync) X(File_set_view) X(File_read) X(File_write) X(File_read_at) \
  X(File_write_at) X(File_read_all) X(File_write_all) X(File_read_at_all) X(File_write_at_all)
/* clang-format on */
#define SETUP_FUNCTIONS(X) X(Init) X(Init_thread) X(Finalize)

#define AS_INDEXES(name) INDEX_MPI_##name, INDEX_PMPI_##name,
enum { SETUP_FUNCTIONS(AS_INDEXES) BLOCKING_FUNCTIONS(AS_INDEXES) MPI_FUNCTIONS };
_Static_assert((int)MPI_FUNCTIONS <= (int)MOST_LATE_FUNCTIONS, "a caller has room for all functions");

#define AS_NAMES(name) "MPI_" #name, "PMPI_" #name,
static const char* const mpi_names[] = {SETUP_FUNCTIONS(AS_NAMES) BLOCKING_FUNCTIONS(AS_NAMES)};
static Callers mpi_callers;
static const LateLibrary mpi = {
    .names = mpi_names, .count = MPI_FUNCTIONS, .prefixes = {"MPI_", "PMPI_"}, .callers = &mpi_callers};

/* A program may ask whether it has MPI by a weak reference, which the loader has bound to a wrapper. */
__attribute__((constructor)) static void hide_wrappers_without_mpi(void) {
  const int saved = errno;
  if (next_function("MPI_Init", NULL) == NULL) clear_weak_references(&mpi);
  forget_loader_error();
  errno = saved;
}

/* MPI_SUCCESS is 0 in every MPI. */
static long fail_without_mpi(void) { return 1; }

static AnyFunction* real_mpi_function(int index, const void* caller) {
  void* function = real_function(&mpi, index, caller, NULL);
  return function != NULL ? function : (void*)fail_without_mpi;
}

__attribute__((noinline)) static long call_blocking(AnyFunction* function, ANY_PARAMETERS) {
  WAIT_IN_THIS_BLOCK = begin_wait(ACTIVITY_MPI);
  return function(ALL_ARGUMENTS);
}

static long call_setup(int index, const void* caller, ANY_PARAMETERS) {
  const Wait wait = begin_wait(ACTIVITY_MPI_SETUP);
  const bool is_finalize = index == INDEX_MPI_Finalize || index == INDEX_PMPI_Finalize;
  struct NumawiseWaitClocks* clocks = wait.waits != NULL ? &wait.waits->clocks : NULL;
  if (clocks != NULL && is_finalize)
    __atomic_store_n(&clocks->mpi_finished_ns, clocks->since_ns, __ATOMIC_RELAXED);
  const long status = real_mpi_function(index, caller)(ALL_ARGUMENTS);
  end_wait(&wait);
  if (clocks != NULL && !is_finalize && (int)status == 0)
    __atomic_store_n(&clocks->mpi_started_ns, clocks->since_ns, __ATOMIC_RELAXED);
  return status;
}

#define BLOCKING_WRAPPER(name)                                                                         \
  EXPORTED_AS(wrapped_##name, #name, "NUMAWISE_MPI") long wrapped_##name(ANY_PARAMETERS) {             \
    return call_blocking(real_mpi_function(INDEX_##name, __builtin_return_address(0)), ALL_ARGUMENTS); \
  }
#define BLOCKING_WRAPPERS(name) BLOCKING_WRAPPER(MPI_##name) BLOCKING_WRAPPER(PMPI_##name)
BLOCKING_FUNCTIONS(BLOCKING_WRAPPERS)

#define SETUP_WRAPPER(name)                                                                \
  EXPORTED_AS(wrapped_##name, #name, "NUMAWISE_MPI") long wrapped_##name(ANY_PARAMETERS) { \
    return call_setup(INDEX_##name, __builtin_return_address(0), ALL_ARGUMENTS);           \
  }
#define SETUP_WRAPPERS(name) SETUP_WRAPPER(MPI_##name) SETUP_WRAPPER(PMPI_##name)
SETUP_FUNCTIONS(SETUP_WRAPPERS)
