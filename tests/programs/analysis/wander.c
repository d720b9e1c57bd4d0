/* Moves a thread as the scheduler might, but for certain. */
#include <omp.h>
#include <sched.h>

/* Goes to the CPU that is this many steps beyond the thread's own number, among those that it had at first.
 * So a pinned thread stays. */
void wander(int steps) {
  static _Thread_local cpu_set_t allowed;
  if (CPU_COUNT(&allowed) == 0 && sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  int rest = (omp_get_thread_num() + steps) % CPU_COUNT(&allowed);
  int cpu = 0;
  while (!CPU_ISSET(cpu, &allowed) || rest-- > 0) ++cpu;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}
