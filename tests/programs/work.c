/* work serial|parallel|override MEBIBYTES SECONDS [READY_FILE]
 *
 * An OpenMP program that initialises an array as told, keeps each thread busy for that much CPU time, and
 * prints the array's line of numa_maps. "override" also binds every thread to the main thread's CPU.
 * If USE_ARRAY is set, each thread writes to its part meanwhile. It frees the array before it ends, unless
 * KEEP_ARRAY is set. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Inaccessible on both sides, so that it has a line of its own. */
static char* map_array(size_t size) {
  char* room = mmap(NULL, size + (size_t)2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) abort();
  char* array = room + HUGE_PAGE - (size_t)room % HUGE_PAGE;
  if (mprotect(array, size, PROT_READ | PROT_WRITE) != 0) abort();
  return array;
}

static void print_pages(const char* array) {
  FILE* maps = fopen("/proc/self/numa_maps", "r");
  if (maps == NULL) return;
  for (char line[1024]; fgets(line, sizeof line, maps) != NULL;) {
    if (strtoul(line, NULL, 16) == (size_t)array) fputs(line, stdout);
  }
  fclose(maps);
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const size_t size = strtoul(argv[2], NULL, 10) << 20;
  const double seconds = strtod(argv[3], NULL);
  const int uses_array = getenv("USE_ARRAY") != NULL;
  char* array = map_array(size);
#pragma omp parallel for schedule(static) if (strcmp(argv[1], "serial") != 0)
  for (size_t offset = 0; offset < size; offset += PAGE) array[offset] = 1;

  cpu_set_t mains_cpu;
  CPU_ZERO(&mains_cpu);
  CPU_SET((size_t)sched_getcpu(), &mains_cpu);
#pragma omp parallel
  {
    if (strcmp(argv[1], "override") == 0) sched_setaffinity(0, sizeof mains_cpu, &mains_cpu);
#pragma omp barrier
#pragma omp master
    if (argc > 4) fclose(fopen(argv[4], "w"));
    const size_t part = size / (size_t)omp_get_num_threads();
    char* own = array + part * (size_t)omp_get_thread_num();
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
      for (size_t offset = 0; uses_array && offset < part; offset += PAGE) ++own[offset];
    }
  }
  print_pages(array);
  if (getenv("KEEP_ARRAY") == NULL) munmap(array, size);
  return 0;
}
