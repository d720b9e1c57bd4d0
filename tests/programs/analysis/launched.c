/* launched [SECONDS]: balanced OpenMP work, so that only its launch can be wrong.
 * launched buffers: allocates and frees a large buffer again and again. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { BUFFER_BYTES = 40 << 20, PAGE_BYTES = 4096 };

static unsigned long scramble(unsigned long value, long rounds) {
  for (long i = 0; i < rounds; ++i) value = (value ^ value >> 7U) * 3 + 1;
  return value;
}

int main(int argc, char** argv) {
  unsigned long sum = 0;
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  const int uses_buffers = argc > 1 && strcmp(argv[1], "buffers") == 0;
  for (int round = 0; uses_buffers && round < 20; ++round) {
    volatile char* buffer = malloc(BUFFER_BYTES);
    for (int i = 0; i < BUFFER_BYTES; i += PAGE_BYTES) buffer[i] = 1;
    sum += scramble((unsigned long)round, 8000000);
    free((char*)buffer);
  }
  if (uses_buffers) return sum == 0;
  /* For a fixed time, since machines differ. */
  const double end = omp_get_wtime() + (argc > 1 ? strtod(argv[1], NULL) : 0.5);
#pragma omp parallel reduction(+ : sum)
  do sum += scramble(sum, 100000);
  while (omp_get_wtime() < end);
  return sum == 0;
}
