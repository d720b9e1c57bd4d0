/* Prints the mean time in microseconds to create a thread, let it run and join it. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { THREADS = 2000 };

static void* do_nothing(void* unused) { return unused; }

static double now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

int main(void) {
  const double start = now_us();
  for (int i = 0; i < THREADS; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  }
  printf("%f\n", (now_us() - start) / THREADS);
  return 0;
}
