/* What the programs placement.* share. */
#include <omp.h>
#include <sched.h>

/* Moves a thread as the scheduler might, but for certain. It goes to the CPU that is this many steps beyond
 * its own number, among those that it had at first. So a pinned thread stays. */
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

/* Hands out the team's sweeps one by one. An emulator gives its CPUs unequal speeds, and in this way they
 * still work for equal times. */
int has_sweep_left(int sweeps_for_thread) {
  static int taken;
  return __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED) < sweeps_for_thread * omp_get_num_threads();
}
