/* How probes tell a test where a thread may run. */
#ifndef NUMAWISE_TESTS_REPORT_H
#define NUMAWISE_TESTS_REPORT_H

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Prints "<label><number> <cpu> <cpu>...". The bare system call keeps the shim from answering. */
static inline void report_thread(pid_t thread, const char* label, long number) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  if (syscall(SYS_sched_getaffinity, thread, sizeof mask, &mask) < 0) abort();
  flockfile(stdout);
  printf("%s%ld", label, number);
  for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) printf(" %zu", cpu);
  }
  printf("\n");
  fflush(stdout);
  funlockfile(stdout);
}

static inline void report(const char* label, long number) { report_thread(0, label, number); }

#endif
