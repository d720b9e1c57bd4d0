#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/shim.h"

Mask mask_of_cpu(int cpu) {
  Mask mask = {0};
  mask_add(&mask, cpu);
  return mask;
}

void mask_add(Mask* mask, int cpu) { CPU_SET_S((size_t)cpu, sizeof *mask, mask->sets); }

bool mask_has(const Mask* mask, int cpu) { return CPU_ISSET_S((size_t)cpu, sizeof *mask, mask->sets); }

bool masks_equal(const Mask* a, const Mask* b) { return memcmp(a, b, sizeof *a) == 0; }

int only_cpu(const Mask* mask) {
  if (CPU_COUNT_S(sizeof *mask, mask->sets) != 1) return NO_CPU;
  int cpu = 0;
  while (!mask_has(mask, cpu)) ++cpu;
  return cpu;
}

static bool affinity_call(long number, pid_t thread, const Mask* mask) {
  const int saved = errno;
  const bool succeeded = syscall(number, thread, sizeof *mask, mask) >= 0;
  errno = saved;
  return succeeded;
}

bool read_mask(pid_t thread, Mask* mask) {
  *mask = (Mask){0};
  return affinity_call(SYS_sched_getaffinity, thread, mask);
}

bool write_mask(pid_t thread, const Mask* mask) { return affinity_call(SYS_sched_setaffinity, thread, mask); }
