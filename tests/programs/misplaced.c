/* misplaced nowait|beside
 *
 * OpenMP programs that pin cannot place without help: one works in a target task, and one in a thread of its
 * own beside a team. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void* spin(void* unused) {
  for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 150000000;)
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return unused;
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "nowait") == 0) {
#pragma omp target nowait
    spin(NULL);
#pragma omp taskwait
    return 0;
  }
  pthread_t thread;
  if (pthread_create(&thread, NULL, spin, NULL) != 0) abort();
#pragma omp parallel
  spin(NULL);
  return pthread_join(thread, NULL);
}
