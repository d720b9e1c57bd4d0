/* start_tasks STEP...
 *
 * Starts threads and processes in every way, and causes known events in them. These steps do something:
 *   pN touch N new pages       bN be busy for N ms of CPU time    sN sleep N ms
 *   cN go to CPU N             rN the same by a bare system call  w  print a line, and wait for one
 *   lN run a loop of 2 N instructions, on aarch64                 nN start and join N empty threads
 * These pass the remaining steps on, and wait:
 *   t  to a thread             u  to a thread, past any preloaded library
 *   f  to a child of fork      v  by vfork and exec               y  by posix_spawn        x  by exec
 * The new programs of the last three have no environment, so nothing is preloaded into them. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "touch.h"

typedef int (*ThreadCreator)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

static void* do_steps(void* argument);

static double own_cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void be_busy(size_t milliseconds) {
  const double end = own_cpu_ms() + (double)milliseconds;
  while (own_cpu_ms() < end) continue;
}

static void run_loop(size_t iterations) {
#ifdef __aarch64__
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(iterations) : : "cc");
#else
  (void)iterations;
  abort();
#endif
}

static void go_to_cpu_unseen(size_t cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (syscall(SYS_sched_setaffinity, 0, sizeof only, &only) != 0) abort();
}

static void run_thread(ThreadCreator create, char** steps) {
  pthread_t thread;
  if (create(&thread, NULL, do_steps, steps) != 0) abort();
  pthread_join(thread, NULL);
}

static ThreadCreator libcs_own_creator(void) {
  void* library = dlopen("libpthread.so.0", RTLD_LAZY);
  if (library == NULL) abort();
  return (ThreadCreator)dlsym(library, "pthread_create");
}

/* The step itself serves as the new program's name. */
static void run_process(char** step) {
  static const char self[] = "/proc/self/exe";
  char* no_variables[] = {NULL};
  pid_t child = 0;
  if (**step == 'f') child = fork();
  if (**step == 'f' && child == 0) _exit(do_steps(step + 1) != NULL);
  /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): shells and Python use it. */
  if (**step == 'v') child = vfork();
  if (**step != 'y' && child == 0) {
    execve(self, step, no_variables);
    _exit(1);
  }
  if (**step == 'y' && posix_spawn(&child, self, NULL, NULL, step, no_variables) != 0) abort();
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) abort();
}

static void* do_steps(void* argument) {
  static char* no_steps[] = {NULL};
  for (char** step = argument; *step != NULL; ++step) {
    const size_t number = strtoul(*step + 1, NULL, 10);
    switch (**step) {
      case 'p': touch_pages(number); break;
      case 'b': be_busy(number); break;
      case 's': usleep((unsigned)number * 1000); break;
      case 'c': go_to_cpu(number); break;
      case 'r': go_to_cpu_unseen(number); break;
      case 'l': run_loop(number); break;
      case 'w':
        if (puts("waiting") < 0 || fflush(stdout) != 0 || getchar() == EOF) abort();
        break;
      case 'n':
        for (size_t i = 0; i < number; ++i) run_thread(pthread_create, no_steps);
        break;
      case 't': run_thread(pthread_create, step + 1); return NULL;
      case 'u': run_thread(libcs_own_creator(), step + 1); return NULL;
      default: run_process(step); return NULL;
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  (void)argc;
  do_steps(argv + 1);
  return 0;
}
