/* A small OpenMP program for trying out pin and perfctr. Each thread prints the CPUs that it may run on.
 * Before that, the first thread touches 1000 pages, the second 2000, and so on up to 8000. You can find these
 * numbers again in the page faults that perfctr counts on each CPU.
 *
 * To build it:
 *   cc -D_GNU_SOURCE -fopenmp hello_threads.c -o hello_threads */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#endif
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_CPUS = 8192, PAGES_PER_STEP = 1000, STEPS = 8 };

static void touch_pages(size_t pages) {
  const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  madvise(memory, pages * page_bytes, MADV_NOHUGEPAGE); /* One huge page would be one fault. */
  for (size_t page = 0; page < pages; ++page) memory[page * page_bytes] = 1;
  munmap(memory, pages * page_bytes);
}

static void report(int thread, size_t pages) {
  cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof mask, mask) != 0) abort();
  printf("thread %d touched %zu pages and may run on CPU", thread, pages);
  for (size_t cpu = 0; cpu < MAX_CPUS; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask)) printf(" %zu", cpu);
  }
  putchar('\n');
}

int main(void) {
#pragma omp parallel
  {
    const int self = omp_get_thread_num();
    const size_t pages = (size_t)(self % STEPS + 1) * PAGES_PER_STEP;
    touch_pages(pages);
    for (int turn = 0; turn < omp_get_num_threads(); ++turn) {
      if (turn == self) report(self, pages);
#pragma omp barrier
    }
  }
  return 0;
}
