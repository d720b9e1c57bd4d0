/* touch STEP...
 *
 * Causes page faults in a known pattern. A step is cN: go to CPU N; pN: touch N new pages; sN: sleep N ms;
 * w: print a line and wait for one on stdin; t: do the remaining steps on a new thread. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "touch.h"

static void* do_steps(void* argument) {
  for (char** step = argument; *step != NULL; ++step) {
    const size_t number = strtoul(*step + 1, NULL, 10);
    pthread_t thread;
    switch (**step) {
      case 'c': go_to_cpu(number); break;
      case 'p': touch_pages(number); break;
      case 's': usleep((unsigned)number * 1000); break;
      case 'w':
        if (puts("waiting") < 0 || fflush(stdout) != 0 || getchar() == EOF) exit(1);
        break;
      case 't':
        if (pthread_create(&thread, NULL, do_steps, step + 1) != 0) abort();
        pthread_join(thread, NULL);
        return NULL;
      default: exit(2);
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  (void)argc;
  do_steps(argv + 1);
  return 0;
}
