/* What must work under the recorder as it does without. A macro chooses the part. */
#include <dlfcn.h>
#include <stdio.h>

#if defined(PROBES)
#include <errno.h>
#include <pthread.h>

extern int MPI_Init(int*, char***) __attribute__((weak));
extern void GOMP_barrier(void) __attribute__((weak));

static pthread_mutex_t mutex;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void* wait_forever(void* argument) {
  pthread_mutex_lock(&mutex);
  while (argument == NULL) pthread_cond_wait(&never, &mutex);
  return NULL;
}

int main(void) {
  const char* names[] = {"MPI_Init", "PMPI_Barrier", "GOMP_parallel", "omp_set_lock", "__kmpc_fork_call"};
  printf("%d %d %d\n", MPI_Init != NULL, GOMP_barrier != NULL, dlerror() != NULL);
  for (int i = 0; i < 5; ++i) printf("%d\n", dlsym(RTLD_DEFAULT, names[i]) != NULL);

  /* A cancelled thread leaves the wait with the mutex, and dies with it. */
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&mutex, &kind);
  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, wait_forever, NULL);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  printf("%d %d\n", result == PTHREAD_CANCELED, pthread_mutex_lock(&mutex) == EOWNERDEAD);
  printf("%d\n", pthread_mutex_lock(&mutex) == EDEADLK);
}

#elif defined(SCRIBBLE)
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel/waits.h"

/* As a stray pointer might, it fills its own entry of the waits' section with nonsense. */
int main(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  unsigned long start = 0, end = 0;
  while (end - start != NUMAWISE_WAITS_BYTES || strstr(line, "numawise") == NULL) {
    if (fgets(line, sizeof line, maps) == NULL || sscanf(line, "%lx-%lx", &start, &end) != 2) return 1;
  }
  for (int round = 0; round < 30; ++round) {
    for (size_t i = 0; i < sizeof(struct NumawiseWaits) / sizeof(int); ++i)
      ((int*)start)[i] = round % 2 == 0 ? rand() * 2U : rand() % 4U;
    usleep(10000);
  }
}

#elif defined(TOOL)
void* ompt_start_tool(void) {
  static struct {
    int (*initialize)(const char*);
    void (*finalize)(void);
    long data;
  } tool;
  int announce(const char*);
  tool.initialize = announce;
  return &tool;
}

int announce(const char* unused) {
  (void)unused;
  fputs("the user's tool has started\n", stderr);
  return 0;
}

#else
#include <omp.h>
#include <unistd.h>

/* Every construct that the recorder wraps. The result is right only if each call reaches the same runtime. */
long constructs(void) {
  long sum = 0;
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  omp_set_max_active_levels(2);
#pragma omp parallel for schedule(dynamic) reduction(+ : sum) num_threads(2)
  for (int i = 0; i < 100; ++i) sum += i;
#pragma omp parallel sections reduction(+ : sum) num_threads(2)
  {
    sum += 1;
#pragma omp section
    sum += 2;
  }
#pragma omp parallel reduction(task, + : sum) num_threads(2)
  {
#pragma omp task in_reduction(+ : sum)
    sum += 10;
  }
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7;
#pragma omp parallel num_threads(2)
  {
    int given = 0;
#pragma omp single copyprivate(given)
    given = 5;
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < 10; ++i) {
#pragma omp ordered
      sum = sum * 2 + i;
    }
#pragma omp single
#pragma omp taskloop grainsize(3)
    for (int i = 0; i < 30; ++i) {
#pragma omp critical(named)
      sum += i;
    }
#pragma omp parallel num_threads(2)
    {
      omp_set_nest_lock(&lock);
      omp_set_nest_lock(&lock);
      sum += given + omp_get_thread_num() + a++ + b++ + c++ + d++ + e++ + f++ + g++;
      omp_unset_nest_lock(&lock);
      omp_unset_nest_lock(&lock);
#pragma omp barrier
    }
  }
  return sum;
}

/* The loader holds its lock meanwhile. The worker is the first to end the critical section, by a tail call.
 */
__attribute__((constructor)) static void run_while_loading(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    if (omp_get_thread_num() == 0) usleep(20000);
#pragma omp critical
    (void)omp_get_wtime();
  }
}
#endif
