/* take_descriptors WAY: does to the markers' descriptors what real programs do, and aborts if anything of its
 * own has been touched. Each visit of a region makes 100 page faults. "across" is open while it happens, and
 * "before" and "after" are not. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <numawise/marker.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "touch.h"

enum { NUMBERS = 1024, PAGES = 100 };

static const char* way;
static int input = -1;
static char is_taken[NUMBERS];

static int is(const char* name) { return strcmp(way, name) == 0; }

static void visit(const char* name) {
  errno = EDOM;
  numawise_marker_start(name);
  if (errno != EDOM) abort();
  touch_pages(PAGES);
  errno = EDOM;
  numawise_marker_stop(name);
  if (errno != EDOM) abort();
}

static int is_counter(int number) {
  char path[32];
  char link[32] = {0};
  snprintf(path, sizeof path, "/proc/self/fd/%d", number);
  return readlink(path, link, sizeof link - 1) > 0 && strstr(link, "perf_event") != NULL;
}

static void close_all(int first) {
  for (int number = first; number < NUMBERS; ++number) close(number);
}

/* Its answer has the size and layout of the markers' own. */
static int open_own_counter(void) {
  struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof attributes,
                                       .config = PERF_COUNT_SW_TASK_CLOCK,
                                       .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .exclude_kernel = 1};
  return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

static void replace_counters(int file) {
  int replaced = 0;
  for (int number = 0; number < NUMBERS; ++number) {
    if (number == file || !is_counter(number)) continue;
    if (dup2(file, number) != number) abort();
    is_taken[number] = 1;
    ++replaced;
  }
  if (replaced == 0) abort();
}

static void check_own_files(void) {
  for (int number = 0; number < NUMBERS; ++number) {
    if (is_taken[number] && fcntl(number, F_GETFD) != 0) abort();
  }
  if (input >= 0 && lseek(input, 0, SEEK_CUR) != 0) abort();
}

static void in_thread(void* (*routine)(void*)) {
  pthread_t thread;
  void* result = NULL;
  if (pthread_create(&thread, NULL, routine, NULL) != 0 || pthread_join(thread, &result) != 0 ||
      result != NULL)
    abort();
}

static pthread_barrier_t has_counters;

/* Its counters get the numbers that the first thread's had. */
static void* count_and_stay(void* unused) {
  visit("other");
  pthread_barrier_wait(&has_counters);
  pause();
  return unused;
}

static void take_them(void) {
  if (is("close") || is("thread") || is("no-room")) close_all(3);
  input = open("/proc/self/exe", O_RDONLY);
  if (is("dup2") || is("fork") || is("exit")) replace_counters(input);
  if (is("counter")) replace_counters(open_own_counter());
  if (is("member")) {
    int last = NUMBERS;
    while (!is_counter(last)) --last;
    close(last);
  }
  if (is("thread")) {
    pthread_t thread;
    pthread_barrier_init(&has_counters, NULL, 2);
    if (pthread_create(&thread, NULL, count_and_stay, NULL) != 0) abort();
    pthread_barrier_wait(&has_counters);
  }
}

static void* lose_counters(void* unused) {
  visit("before");
  numawise_marker_start("across");
  take_them();
  if (is("exit")) return unused;
  if (is("no-room")) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    visit("before");
  }
  errno = EDOM;
  const pid_t child = is("fork") ? fork() : -1;
  if (errno != EDOM) abort();
  int status = 0;
  if (child > 0 && (waitpid(child, &status, 0) != child || status != 0)) abort();
  if (child <= 0) visit("after");
  numawise_marker_stop("across");
  check_own_files();
  if (child == 0) _exit(0);
  return unused;
}

static void* visit_while_cancelled(void* unused) {
  pthread_cancel(pthread_self());
  visit("after");
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  way = argv[1];
  if (is("cancel")) {
    in_thread(visit_while_cancelled);
  } else if (is("streams")) {
    close_all(0);
    visit("after");
    for (int number = 0; number < 10; ++number) {
      if (open("/dev/null", O_RDONLY) != number) abort();
    }
  } else if (is("exec")) {
    visit("after");
    execlp("ls", "ls", "/proc/self/fd", (char*)NULL);
    return 1;
  } else {
    in_thread(lose_counters);
    check_own_files();
  }
  return 0;
}
