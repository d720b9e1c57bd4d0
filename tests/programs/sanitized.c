/* sanitized [WAY PROGRAM]: reports the masks of two threads. With arguments, it starts the program in that
 * way instead, with ASAN_OPTIONS of its own. */
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "report.h"

#ifdef OWN_DEFAULTS
const char* own_defaults(void) __asm__("__asan_default_options");
const char* own_defaults(void) { return "detect_leaks=0"; }
#endif

/* To MemorySanitizer, the stack that later calls use is then uninitialised. */
__attribute__((noinline)) static void leave_stack_unwritten(void) {
  char unwritten[32768];
  __asm__ volatile("" : : "r"(unwritten) : "memory");
}

static void* report_worker(void* unused) {
  report("t", 1);
  return unused;
}

static int start(const char* way, char** command) {
  setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
  if (strcmp(way, "system") == 0) return system(command[0]) != 0;
  if (strcmp(way, "kernel") == 0) return (int)syscall(SYS_execve, command[0], command, environ);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0) waitpid(child, &status, 0);
  return status != 0;
}

int main(int argc, char** argv) {
  if (argc == 3) return start(argv[1], argv + 2);
  pthread_t thread;
  leave_stack_unwritten();
  if (pthread_create(&thread, NULL, report_worker, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  report("t", 0);
  leave_stack_unwritten();
  return 0;
}
