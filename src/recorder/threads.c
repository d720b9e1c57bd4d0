/* Has each new thread announce itself before it runs any of the program's code, and again when it ends. */
#include <pthread.h>
#include <threads.h>

#include "recorder/recorder.h"
#include "recorder/timer.h"

/* What a creator hands to its new thread. It does not come from malloc, since freeing it would give the
 * thread an arena of its own. */
typedef struct {
  bool is_taken;
  bool blocks_timer_signal;
  void* routine;
  void* argument;
} Start;

static Start starts[NUMAWISE_THREAD_SLOTS];

/* NULL if there is nothing to record for, or if that many threads have not yet begun to run. */
static Start* take_start(void* routine, void* argument) {
  start_recording();
  for (size_t i = 0; is_recording() && i < sizeof starts / sizeof *starts; ++i) {
    if (__atomic_exchange_n(&starts[i].is_taken, true, __ATOMIC_ACQUIRE)) continue;
    starts[i].blocks_timer_signal = program_blocks_timer_signal;
    starts[i].routine = routine;
    starts[i].argument = argument;
    return &starts[i];
  }
  return NULL;
}

static void return_start(Start* start) { __atomic_store_n(&start->is_taken, false, __ATOMIC_RELEASE); }

/* Returns the routine's argument. */
static void* begin_thread(Start* start, void** routine) {
  void* argument = start->argument;
  *routine = start->routine;
  program_blocks_timer_signal = start->blocks_timer_signal;
  return_start(start);
  announce_thread(ORIGIN_CREATED, *routine);
  return argument;
}

static void* start_posix_thread(void* start) {
  void* routine = NULL;
  void* argument = begin_thread(start, &routine);
  return ((void* (*)(void*))routine)(argument);
}

static int start_c11_thread(void* start) {
  void* routine = NULL;
  void* argument = begin_thread(start, &routine);
  return ((thrd_start_t)routine)(argument);
}

static void end_thread(void* unused) {
  (void)unused;
  announce_end_of_thread();
}

void watch_for_end_of_thread(void) {
  static pthread_key_t key;
  static bool has_key;
  /* The main thread comes first. A key's destructor also runs after pthread_exit and cancellation. */
  if (!has_key) has_key = pthread_key_create(&key, end_thread) == 0;
  if (has_key) pthread_setspecific(key, &key);
}

INTERPOSED int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*routine)(void*),
                              void* argument) {
  static __typeof__(pthread_create)* next;
  if (next == NULL) next = next_function("pthread_create", NULL);
  Start* start = take_start((void*)routine, argument);
  if (start == NULL) return next(handle, attributes, routine, argument);
  const int status = next(handle, attributes, start_posix_thread, start);
  if (status != 0) return_start(start);
  return status;
}

/* glibc's does not go through pthread_create. */
INTERPOSED int thrd_create(thrd_t* handle, thrd_start_t routine, void* argument) {
  static __typeof__(thrd_create)* next;
  if (next == NULL) next = next_function("thrd_create", NULL);
  Start* start = take_start((void*)routine, argument);
  if (start == NULL) return next(handle, routine, argument);
  const int status = next(handle, start_c11_thread, start);
  if (status != thrd_success) return_start(start);
  return status;
}
