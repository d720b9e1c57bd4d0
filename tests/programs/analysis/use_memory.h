/* Spends CPU time at a block of memory, nearly all of it waiting for loads. */
#include <stddef.h>
#include <stdio.h>
#include <time.h>

static inline double thread_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The size is a power of two. Each load depends on the one before. It prints the name and the seconds. */
__attribute__((noinline, unused)) static void use_memory(const char* name, const void* block, size_t bytes,
                                                         double seconds) {
  const volatile size_t* words = (const volatile size_t*)block;
  const size_t mask = bytes / sizeof(size_t) - 1;
  const double start = thread_seconds();
  size_t index = 0;
  while (thread_seconds() < start + seconds) {
    for (size_t i = 0; i < 20000; ++i) index = (index * 5 + 40503 + 8 * words[index]) & mask;
  }
  printf("%s %f\n", name, thread_seconds() - start);
}
