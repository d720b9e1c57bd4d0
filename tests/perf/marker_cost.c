/* marker_cost markers|reads PAIRS: prints the nanoseconds that a marker pair, or two bare reads of a kernel
 * group of task-clock and page-faults, take. */
#include <linux/perf_event.h>
#include <numawise/marker.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int open_event(unsigned config, int leader) {
  struct perf_event_attr attributes = {
      .type = PERF_TYPE_SOFTWARE,
      .size = sizeof attributes,
      .config = config,
      .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
      .exclude_kernel = 1,
      .exclude_hv = 1};
  const int event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, 0);
  if (event < 0) exit(1);
  return event;
}

static double nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void mark(long pairs) {
  for (long i = 0; i < pairs; ++i) {
    numawise_marker_start("solver");
    __asm__ volatile("" : : : "memory");
    numawise_marker_stop("solver");
  }
}

static void read_twice(int leader, long pairs) {
  unsigned long group[5];
  for (long i = 0; i < 2 * pairs; ++i) {
    if (read(leader, group, sizeof group) != sizeof group) exit(1);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long pairs = strtol(argv[2], NULL, 10);
  const int leader = strcmp(argv[1], "reads") == 0 ? open_event(PERF_COUNT_SW_TASK_CLOCK, -1) : -1;
  if (leader >= 0) open_event(PERF_COUNT_SW_PAGE_FAULTS, leader);
  double start = 0;
  for (int round = 0; round < 2; ++round) { /* The first warms up. */
    start = nanoseconds();
    if (leader >= 0) {
      read_twice(leader, pairs);
    } else {
      mark(pairs);
    }
  }
  printf("%f\n", (nanoseconds() - start) / (double)pairs);
  return 0;
}
