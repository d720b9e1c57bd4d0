/* Shows next touch. One thread fills an array, as it would when reading a file, so all pages are on one NUMA
 * node. The pages then move to the threads that use them.
 *
 * To build and run it:
 *   cc -O2 -fopenmp next_touch.c $(pkg-config --cflags --libs numawise)
 *   pin ./a.out */
#include <numawise/next_touch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 22, MOST_NODES = 1024 };

int main(void) {
  double* array = malloc(COUNT * sizeof *array);
  if (array == NULL) return 1;
  for (long i = 0; i < COUNT; ++i) array[i] = 1;

  const int status = numawise_next_touch(array, COUNT * sizeof *array, 0);
  if (status != 0) fprintf(stderr, "the array stays where it is: %s\n", strerror(-status));

  double sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum)
  for (long i = 0; i < COUNT; ++i) sum += array[i];

  numawise_next_touch_cancel(array, COUNT * sizeof *array);
  free(array);
  printf("the sum is %.0f\n", sum);
  for (int node = 0; node < MOST_NODES; ++node) {
    int64_t to = 0;
    int64_t from = 0;
    numawise_moved_pages(node, &to, &from);
    if (to + from > 0) printf("node %d: %lld pages came, %lld left\n", node, (long long)to, (long long)from);
  }
  return sum == COUNT ? 0 : 1;
}
