#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Exactly one page fault each. */
static inline void touch_pages(size_t pages) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  volatile char* memory =
      (char*)mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  madvise((void*)memory, pages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < pages; ++i) memory[i * page] = 1;
  munmap((void*)memory, pages * page);
}

static inline void go_to_cpu(size_t cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (sched_setaffinity(0, sizeof only, &only) != 0) abort();
}
