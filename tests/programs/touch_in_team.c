/* Thread t of an OpenMP team touches 1,000 (t + 1) pages. With an argument, the team has that many threads,
 * spread over the places, and works only after a pause. */
#include <omp.h>

#include "touch.h"

static void touch_own_pages(void) { touch_pages(1000 * ((size_t)omp_get_thread_num() + 1)); }

int main(int argc, char** argv) {
  if (argc == 1) {
#pragma omp parallel
    touch_own_pages();
    return 0;
  }
#pragma omp parallel num_threads(strtol(argv[1], NULL, 10)) proc_bind(spread)
  {
    sleep(2);
    touch_own_pages();
  }
  return 0;
}
