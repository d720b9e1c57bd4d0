/* One worker beside a library's own threads: Open MPI's with -DWITH_MPI, else OpenBLAS's. The worker is a
 * POSIX thread, or with -fopenmp an OpenMP one. Reports the library's threads too, as other<n>. */
#include <dirent.h>
#include <pthread.h>

#include "report.h"

#ifdef WITH_MPI
#include <mpi.h>
#else
int openblas_get_num_threads(void);
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

static pid_t worker;

static void* work(void* number) {
  if (number != NULL) worker = (pid_t)syscall(SYS_gettid);
  report("t", number != NULL);
  return NULL;
}

static void report_others(void) {
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == NULL) abort();
  long count = 0;
  for (const struct dirent* task = readdir(tasks); task != NULL; task = readdir(tasks)) {
    const pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
    if (tid != 0 && tid != getpid() && tid != worker) report_thread(tid, "other", count++);
  }
  closedir(tasks);
}

int main(void) {
#ifdef WITH_MPI
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
#else
  printf("processors %d\n", openblas_get_num_threads());
#endif
#ifdef _OPENMP
#pragma omp parallel
  work(omp_get_thread_num() == 0 ? NULL : &worker);
#else
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, &worker) != 0) abort();
  pthread_join(thread, NULL);
  work(NULL);
#endif
  report_others();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
