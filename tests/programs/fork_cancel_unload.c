/* fork_cancel_unload WAY [LIBRARY]: what real programs do to a preloaded library. Afterwards one more thread
 * reports its mask. WAY is fork, cancel or dlclose. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "report.h"

enum { rounds = 300 };

static atomic_bool is_over;

static pthread_t start(void* (*routine)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, routine, NULL) != 0) abort();
  return thread;
}

static void* do_nothing(void* unused) { return unused; }

static void* keep_starting_threads(void* unused) {
  while (!is_over) pthread_join(start(do_nothing), NULL);
  return unused;
}

/* A lock that another thread holds at the fork would never be released in the child. */
static void fork_beside_threads(void) {
  const pthread_t busy = start(keep_starting_threads);
  for (int round = 0; round < rounds; ++round) {
    const pid_t child = fork();
    if (child == 0) _exit(pthread_join(start(do_nothing), NULL));
    int status = 1;
    if (waitpid(child, &status, 0) != child || status != 0) abort();
  }
  is_over = 1;
  pthread_join(busy, NULL);
}

static void* sleep_for_ever(void* unused) {
  while (!is_over) pause();
  return unused;
}

static void* keep_detaching_threads(void* unused) {
  while (!is_over) {
    pthread_detach(start(do_nothing));
    usleep(50);
  }
  return unused;
}

/* Before they have begun, while they sleep, and while they start threads of their own. */
static void cancel_threads(void) {
  for (int round = 0; round < rounds; ++round) {
    const pthread_t thread = start(round % 3 == 2 ? keep_detaching_threads : sleep_for_ever);
    if (round % 3 > 0) usleep(200);
    void* result = NULL;
    if (pthread_cancel(thread) != 0 || pthread_join(thread, &result) != 0 || result != PTHREAD_CANCELED)
      abort();
  }
}

/* The library starts a thread as it loads, and each time it may lie where another did. */
static void load_and_unload(const char* path) {
  for (int round = 0; round < rounds; ++round) {
    void* library = dlopen(path, RTLD_NOW);
    if (library == NULL || dlclose(library) != 0) abort();
  }
}

static void* report_worker(void* unused) {
  report("last", 0);
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "fork") == 0) fork_beside_threads();
  if (strcmp(argv[1], "cancel") == 0) cancel_threads();
  if (strcmp(argv[1], "dlclose") == 0) load_and_unload(argv[2]);
  return pthread_join(start(report_worker), NULL);
}
