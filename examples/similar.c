/* Counts the pairs of records that look alike. It has two flaws, which perfctr --analyze finds.
 *
 * usage: similar [RECORDS] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Stands for reading a record and summing it up in 64 bits. */
__attribute__((noinline)) static uint64_t fingerprint(uint64_t record, long length) {
  for (long i = 0; i < length; ++i) record = (record ^ (record >> 29)) * 0x9e3779b97f4a7c15U + 1;
  return record;
}

__attribute__((noinline)) static long count_similar(const uint64_t* prints, long count) {
  long pairs = 0;
#pragma omp parallel for schedule(static) reduction(+ : pairs)
  for (long i = 0; i < count; ++i) {
    for (long j = 0; j < i; ++j) {
      const uint64_t difference = prints[i] ^ prints[j];
      pairs += difference * 0x9e3779b97f4a7c15U < UINT64_MAX / 1000;
    }
  }
  return pairs;
}

int main(int argc, char** argv) {
  const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 50000;
  uint64_t* prints = count > 0 && count <= 10000000 ? malloc((size_t)count * sizeof *prints) : NULL;
  if (prints == NULL) {
    fputs("usage: similar [RECORDS]\n", stderr);
    return 2;
  }
  for (long i = 0; i < count; ++i) prints[i] = fingerprint((uint64_t)i, count / 10);
  printf("%ld similar pairs\n", count_similar(prints, count));
  free(prints);
  return 0;
}
