/* A library that makes a small machine pass for one with FOLDED_CPUS CPUs, as far as affinities and counters
 * go. Affinities are only noted, in the file FOLDED_MASKS. Counters are real, and those of many CPUs share
 * one real CPU, so Linux has as many to open and to copy as on the large machine. Their counts mean nothing.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_THREAD_IDS = 1 << 22 };

static long (*real_syscall)(long, ...);
static long folded_cpus;
static long real_cpus;
static uint16_t* pinned_to; /* By thread id: 0 for all CPUs, or 1 more than its one CPU. */

__attribute__((constructor)) static void set_up(void) {
  const char* cpus = getenv("FOLDED_CPUS");
  const char* path = getenv("FOLDED_MASKS");
  const size_t size = MOST_THREAD_IDS * sizeof *pinned_to;
  const int file = path != NULL ? open(path, O_RDWR) : -1;
  if (cpus == NULL || file < 0 || ftruncate(file, (off_t)size) != 0) abort();
  real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  folded_cpus = strtol(cpus, NULL, 10);
  real_cpus = sysconf(_SC_NPROCESSORS_ONLN);
  pinned_to = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  unsetenv("LD_PRELOAD"); /* The command is linked to this library, which puts it behind the shim. */
}

static uint16_t* entry_of(long thread) { return &pinned_to[thread != 0 ? thread : real_syscall(SYS_gettid)]; }

static int set_mask(long thread, size_t size, const cpu_set_t* mask) {
  size_t first = 0;
  while (!CPU_ISSET_S(first, size, mask)) ++first;
  *entry_of(thread) = CPU_COUNT_S(size, mask) == 1 ? (uint16_t)(first + 1) : 0;
  return 0;
}

static long get_mask(long thread, size_t size, cpu_set_t* mask) {
  if (thread != 0 && kill((pid_t)thread, 0) != 0) return -1;
  const long entry = *entry_of(thread);
  CPU_ZERO_S(size, mask);
  for (long cpu = 0; cpu < folded_cpus; ++cpu) {
    if (entry == 0 || entry == cpu + 1) CPU_SET_S((size_t)cpu, size, mask);
  }
  return (long)size;
}

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  union {
    long number;
    cpu_set_t* mask;
  } words[6];
  for (int i = 0; i < 6; ++i) words[i].number = va_arg(list, long);
  va_end(list);
  const pid_t thread = (pid_t)words[0].number;
  if (number == SYS_sched_setaffinity) return set_mask(thread, (unsigned)words[1].number, words[2].mask);
  if (number == SYS_sched_getaffinity) return get_mask(thread, (unsigned)words[1].number, words[2].mask);
  if (number == SYS_perf_event_open && (int)words[2].number >= 0)
    words[2].number = (int)words[2].number % real_cpus;
  return real_syscall(number, words[0].number, words[1].number, words[2].number, words[3].number,
                      words[4].number, words[5].number);
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* mask) {
  clockid_t clock = 0; /* It has the thread's id in it. */
  pthread_getcpuclockid(thread, &clock);
  return set_mask(~clock >> 3, size, mask);
}
