/* Two threads that read one of three arrays, after as long a time in which one of them does so alone.
 * usage: one_of_three SECONDS_FOR_EACH_PART. It prints the share of the threads' time that the first part
 * lost. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = 1 << 16 };

__attribute__((noinline)) static long add_up(const long* values) {
  long sum = 0;
  for (long i = 0; i < ELEMENTS; ++i) sum += values[i]; /* the hot line */
  return sum;
}

static void add_until(double end, long* volatile values, long* sum) {
  while (omp_get_wtime() < end) *sum += add_up(values);
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const double start = omp_get_wtime();
  const double seconds = strtod(arguments[1], NULL);
  long* before = malloc(ELEMENTS * sizeof(long));
  long* used = malloc(ELEMENTS * sizeof(long)); /* the used array */
  long* after = malloc(ELEMENTS * sizeof(long));
#pragma omp parallel for num_threads(2)
  for (long i = 0; i < ELEMENTS; ++i) before[i] = used[i] = after[i] = 1; /* the first touch */
  const double alone_from = omp_get_wtime();
  long sum = add_up(before) + add_up(after);
  add_until(alone_from + seconds, used, &sum);
#pragma omp parallel num_threads(2) reduction(+ : sum) /* the second region */
  add_until(alone_from + 2 * seconds, used, &sum);
  printf("%g\n", seconds / 2 / (omp_get_wtime() - start));
  free(before);
  free(used);
  free(after);
  return sum == 0;
}
