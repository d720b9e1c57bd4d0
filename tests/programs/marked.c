/* marked STEP...
 *
 * Marks regions as told. A step is +NAME: start; -NAME: stop; =NAME: declare 3e6 flops and 2e6 bytes; !NAME:
 * declare nonsense; 0: start a null name; n: next group; pN: touch N new pages; cN: go to CPU N; sN: sleep N
 * ms; lN: run 2 N instructions; rN: visit N regions; t: do the rest on a new thread too; f: do the rest in a
 * child too; k: die at once. */
#include <errno.h>
#include <numawise/marker.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "touch.h"

static void run_instructions(unsigned long turns) {
#ifdef __aarch64__
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
  __asm__ volatile("1: sub $1, %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

static void visit_regions(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    char name[32];
    snprintf(name, sizeof name, "region %zu", i);
    numawise_marker_start(name);
    numawise_marker_stop(name);
  }
}

static void* do_steps(void* argument) {
  pthread_t thread = pthread_self();
  for (char** step = argument; *step != NULL; ++step) {
    const char* name = *step + 1;
    const size_t number = strtoul(name, NULL, 10);
    errno = EDOM;
    switch (**step) {
      case '+': numawise_marker_start(name); break;
      case '-': numawise_marker_stop(name); break;
      case '=': numawise_marker_work(name, 3e6, 2e6); break;
      case '!': numawise_marker_work(name, -1, 0); break;
      case '0': numawise_marker_start(NULL); break;
      case 'n': numawise_marker_next_group(); break;
      case 'p': touch_pages(number); continue;
      case 'c': go_to_cpu(number); continue;
      case 's': usleep((unsigned)number * 1000); continue;
      case 'l': run_instructions(number); continue;
      case 'r': visit_regions(number); continue;
      case 't': pthread_create(&thread, NULL, do_steps, step + 1); continue;
      case 'f':
        if (fork() != 0) wait(NULL);
        continue;
      case 'k': raise(SIGKILL); continue;
      default: exit(2);
    }
    if (errno != EDOM) exit(3); /* Markers leave errno alone. */
  }
  if (!pthread_equal(thread, pthread_self())) pthread_join(thread, NULL);
  return NULL;
}

int main(int argc, char** argv) {
  (void)argc;
  do_steps(argv + 1);
  return 0;
}
