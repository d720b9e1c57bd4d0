/* start_team THREADS: prints the milliseconds until that many threads run. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t barrier;

static void* meet_twice(void* unused) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return unused;
}

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
  pthread_barrier_init(&barrier, NULL, count);
  const double start = now_ms();
  for (unsigned i = 1; i < count; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, meet_twice, NULL) != 0) return 1;
  }
  pthread_barrier_wait(&barrier);
  printf("%f\n", now_ms() - start);
  pthread_barrier_wait(&barrier);
  return 0;
}
