/* Starts threads and processes in the way that argv[1] names, and reports each one's mask. */
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>

#include "report.h"

enum { MAX_THREADS = 64 };

static const char* self;
static long argument;
static pthread_barrier_t all_started;

static void* run_and_end(void* number) {
  report("t", *(long*)number);
  return NULL;
}

static void* run_with_others(void* number) {
  pthread_barrier_wait(&all_started);
  return run_and_end(number);
}

static void run_pool(long first, long count, void* (*routine)(void*), const pthread_attr_t* attributes) {
  pthread_t threads[MAX_THREADS];
  long numbers[MAX_THREADS];
  pthread_barrier_init(&all_started, NULL, (unsigned)count);
  for (long i = 0; i < count; ++i) {
    numbers[i] = first + i;
    if (pthread_create(&threads[i], attributes, routine, &numbers[i]) != 0) abort();
    if (routine == run_and_end) usleep(20000);
  }
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&all_started);
}

static void pool(void) { run_pool(1, argument, run_with_others, NULL); }

/* Each thread has ended before the next is created. */
static void brief(void) { run_pool(1, argument, run_and_end, NULL); }

static void rebuilt(void) {
  for (long round = 0; round < 3; ++round) run_pool(1 + round * argument, argument, run_with_others, NULL);
}

static void* run_parent(void* unused) {
  report("t", 1);
  run_pool(2, 1, run_with_others, NULL);
  return unused;
}

static void in_thread(void* (*routine)(void*), void* data) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, routine, data) != 0) abort();
  pthread_join(thread, NULL);
}

static void nested(void) { in_thread(run_parent, NULL); }

static int run_c11(void* unused) {
  report("t", 1);
  return unused == NULL ? 42 : 0;
}

static void c11(void) {
  thrd_t thread;
  int result = 0;
  if (thrd_create(&thread, run_c11, NULL) != thrd_success) abort();
  if (thrd_join(thread, &result) != thrd_success || result != 42) abort();
}

static cpu_set_t mask_from_argument(void) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET((size_t)argument, &mask);
  return mask;
}

static void pins_by_attribute(void) {
  const cpu_set_t mask = mask_from_argument();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof mask, &mask);
  run_pool(1, 1, run_with_others, &attributes);
}

static void pins_itself(void) {
  const cpu_set_t mask = mask_from_argument();
  if (sched_setaffinity(0, sizeof mask, &mask) != 0) abort();
  run_pool(1, 2, run_with_others, NULL);
}

static void alone(void) {}

static void* spin(void* unused) {
  struct timespec time = {0};
  while (time.tv_sec == 0 && time.tv_nsec < 100000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return unused;
}

/* Busy threads, one after the other. */
static void relay(void) {
  for (long i = 0; i < argument; ++i) in_thread(spin, NULL);
}

static void* spin_for_good(void* unused) {
  for (volatile bool goes_on = true; goes_on;) continue;
  return unused;
}

/* Two busy threads, until it is killed. */
static void endless(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, spin_for_good, NULL) != 0) abort();
  report("t", 0);
  spin_for_good(NULL);
}

static void* do_nothing(void* unused) { return unused; }

static void churn(void) {
  for (long i = 0; i < argument; ++i) in_thread(do_nothing, NULL);
}

/* Reports as child<way>, for each way of starting a process. */
static void start_child(int way) {
  char number[] = {(char)('0' + way), '\0'};
  char* arguments[] = {(char*)self, "child", number, NULL};
  setenv("SELF", self, 1);
  setenv("WAY", number, 1);
  pid_t child = -1;
  if (way == 0 || way == 5) child = fork();
  if (way == 1) child = vfork();
  if (child == 0 && way == 0) _exit(execv(self, arguments));
  if (child == 0 && way == 1) _exit(execl(self, self, "child", number, NULL));
  if (way == 2) posix_spawn(&child, self, NULL, NULL, arguments, environ);
  if (way == 3 && system("\"$SELF\" child $WAY") != 0) abort();
  if (way == 4) pclose(popen("\"$SELF\" child $WAY", "w"));
  if (child == 0) {
    report("child", way);
    _exit(0);
  }
  if (child > 0) waitpid(child, NULL, 0);
}

static void* start_children(void* unused) {
  for (int way = 0; way < 6; ++way) start_child(way);
  report("t", 1);
  return unused;
}

static void children(void) { in_thread(start_children, NULL); }

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } modes[] = {{"pool", pool},
               {"brief", brief},
               {"rebuilt", rebuilt},
               {"nested", nested},
               {"c11", c11},
               {"alone", alone},
               {"attribute", pins_by_attribute},
               {"self", pins_itself},
               {"children", children},
               {"relay", relay},
               {"spin", endless},
               {"churn", churn}};
  if (argc < 2) return 2;
  self = argv[0];
  argument = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
  if (strcmp(argv[1], "child") == 0) {
    report("child", argument);
    return 0;
  }
  for (size_t i = 0; i < sizeof modes / sizeof *modes; ++i) {
    if (strcmp(argv[1], modes[i].name) != 0) continue;
    modes[i].run();
    report("t", 0);
    return 0;
  }
  return 2;
}
