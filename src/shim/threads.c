/* Places each new thread before it runs any of the program's code. */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "shim/shim.h"

enum { MASK_NOT_SET, MASK_AWAITED, MASK_SET };

/* In use as long as its thread lives. These are reused and never freed: free() would give the thread a malloc
 * arena of its own, and the creator may still use `mask_state` after the thread has ended. */
typedef struct Thread {
  void* start_routine;
  void* argument;
  Role role;
  int slot;
  int pool;
  bool is_placed_by_shim;
  bool needs_mask;
  bool inherits_counters;
  ThreadRecord* record;
  /* The creator sets the mask while the thread waits on this. A thread that set its own would first have to
   * be scheduled on its creator's CPU, which takes milliseconds if the creator is busy. */
  atomic_int mask_state;
  struct Thread* next_unused;
} Thread;

static int (*next_pthread_create)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
static int (*next_pthread_join)(pthread_t, void**);
static int (*next_thrd_create)(thrd_t*, thrd_start_t, void*);
static int (*next_thrd_join)(thrd_t, int*);
static int (*set_mask_of)(pthread_t, size_t, const cpu_set_t*);

static pthread_key_t end_of_thread;
static pthread_mutex_t unused_lock = PTHREAD_MUTEX_INITIALIZER;
static Thread* unused;
static atomic_uint_fast64_t threads_created;

static struct stat first_stderr;
static bool had_stderr;

static PER_THREAD int own_cpu = NO_CPU;
static PER_THREAD bool is_of_openmp;
static PER_THREAD ThreadRecord* own_record;

static void recycle(Thread* thread) {
  release_slot(thread->slot, thread->role, thread->pool);
  pthread_mutex_lock(&unused_lock);
  thread->next_unused = unused;
  unused = thread;
  pthread_mutex_unlock(&unused_lock);
}

static void end_thread(void* thread) {
  record_end(own_record);
  own_record = NULL;
  recycle(thread);
}

static Thread* allocate_thread(void) {
  pthread_mutex_lock(&unused_lock);
  Thread* thread = unused;
  if (thread != NULL) unused = thread->next_unused;
  pthread_mutex_unlock(&unused_lock);
  return thread != NULL ? thread : calloc(1, sizeof *thread);
}

void set_up_threads(void) {
  next_pthread_create = next_function("pthread_create", NULL);
  next_pthread_join = next_function("pthread_join", NULL);
  next_thrd_create = next_function("thrd_create", NULL);
  next_thrd_join = next_function("thrd_join", NULL);
  set_mask_of = next_function("pthread_setaffinity_np", "GLIBC_2.3.4");
  /* A key's destructor also runs after pthread_exit and cancellation, and before a join returns. */
  pthread_key_create(&end_of_thread, end_thread);
}

void reset_threads_after_fork(void) {
  unused_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  unused = NULL;
  threads_created = 0;
  own_cpu = NO_CPU;
  is_of_openmp = false;
  own_record = NULL;
  pthread_setspecific(end_of_thread, NULL);
}

bool has_created_threads(void) { return threads_created > 0; }

bool is_openmp_thread(void) { return is_of_openmp; }

void record_runtime_binding(void) {
  Mask mask;
  if (own_record == NULL || own_record->intended_cpu != INTENDED_BY_RUNTIME || !read_mask(0, &mask)) return;
  if (only_cpu(&mask) != NO_CPU) own_record->intended_cpu = only_cpu(&mask);
}

bool is_mask_from_pinning(const Settings* config, const Mask* mask) {
  if (masks_equal(mask, &config->whole)) return true;
  const int cpu = only_cpu(mask);
  if (cpu == NO_CPU) return false;
  if (is_of_openmp) return mask_has(&config->whole, cpu);
  /* In a child of fork or vfork any thread has become the main one, and still has its own CPU. */
  return cpu == own_cpu || (cpu == config->cpus[0] && is_main_thread() && !main_thread_left_list_by_itself());
}

static bool names_cpus(const pthread_attr_t* attributes) {
  if (attributes == NULL) return false;
  Mask mask; /* Attributes without a mask report every CPU. */
  return pthread_attr_getaffinity_np(attributes, sizeof mask, mask.sets) != 0 ||
         CPU_COUNT_S(sizeof mask, mask.sets) != MAX_CPUS;
}

static int planned_cpu(const Settings* config, const Thread* thread) {
  return thread->is_placed_by_shim ? config->cpus[thread->slot] : NO_CPU;
}

/* For a worker that the program places itself, this is the CPU that the shim would have given it. */
static int intended_cpu(const Settings* config, const Thread* thread, uint64_t number) {
  if (thread->role == ROLE_OPENMP) return INTENDED_BY_RUNTIME;
  if (thread->role == ROLE_HELPER) return INTENDED_WHOLE_LIST;
  if (is_own_tool()) return INTENDED_BY_RUNTIME;
  return thread->needs_mask ? planned_cpu(config, thread) : config->cpus[(number + 1) % config->count];
}

static void take_slot(const Settings* config, Thread* thread, const char* module) {
  if (thread->role == ROLE_OPENMP) {
    thread->slot = take_openmp_slot(config);
    /* A thread that waited for its runtime to bind it would need counters on all CPUs. */
    thread->is_placed_by_shim =
        thread->needs_mask && (is_among(module, PREPLACED_RUNTIMES) || new_threads_ask_for_counters());
    pin_main_thread(config, true);
  }
  if (thread->role != ROLE_WORKER || !thread->needs_mask) return;
  thread->is_placed_by_shim = true;
  if (has_pool(module)) {
    thread->slot = take_pool_slot(config, module, &thread->pool);
    pin_main_thread_temporarily(config);
  } else {
    thread->slot = take_worker_slot(config);
    pin_main_thread(config, is_among(module, TBB_LIBRARY));
  }
}

/* NULL if there is no memory. */
static Thread* plan_thread(const Settings* config, void* start_routine, void* argument,
                           const pthread_attr_t* attributes) {
  Thread* thread = allocate_thread();
  if (thread == NULL) return NULL;
  ThreadRecord* record = new_thread_record(thread->record);
  *thread = (Thread){.start_routine = start_routine,
                     .argument = argument,
                     .slot = NO_SLOT,
                     .pool = NO_POOL,
                     .record = record};
  const char* module = "";
  thread->role = role_of_thread(start_routine, argument, &module);
  const uint64_t number = threads_created++;
  const bool is_skipped = number < 64 && (config->skip_mask >> number & 1U) != 0;
  if (is_skipped && thread->role == ROLE_WORKER) thread->role = ROLE_HELPER;

  Mask mask;
  thread->needs_mask = !names_cpus(attributes) && read_mask(0, &mask) && is_mask_from_pinning(config, &mask);
  take_slot(config, thread, module);
  record_plan(record, thread->role, intended_cpu(config, thread, number), module);
  thread->inherits_counters =
      will_thread_inherit_counters(thread->is_placed_by_shim || names_cpus(attributes));
  thread->mask_state = thread->needs_mask ? MASK_NOT_SET : MASK_SET;
  return thread;
}

static void futex(atomic_int* word, int operation, int value) {
  const int saved = errno;
  syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
  errno = saved;
}

__attribute__((constructor)) static void note_first_stderr(void) {
  const int saved = errno;
  had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
  errno = saved;
}

/* Only on the standard error that the process started with. If the program has closed that, its number may be
 * one of the program's files by now. */
static void warn_of_unpinned_thread(void) {
  static const char line[] = "pin: warning: a thread is not pinned, since its CPU is no longer available\n";
  const int saved = errno;
  struct stat now;
  if (had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
      now.st_ino == first_stderr.st_ino)
    syscall(SYS_write, STDERR_FILENO, line, sizeof line - 1); /* write() would act on a cancellation. */
  errno = saved;
}

static void set_mask_and_wake(const Settings* config, Thread* thread, pthread_t handle) {
  static atomic_bool has_warned;
  const int cpu = planned_cpu(config, thread);
  const Mask mask = cpu == NO_CPU ? config->whole : mask_of_cpu(cpu);
  const bool failed = set_mask_of(handle, sizeof mask, mask.sets) != 0;
  /* Wake only if it sleeps: the kernel may have to search all of the program's sleeping threads. */
  if (atomic_exchange(&thread->mask_state, MASK_SET) == MASK_AWAITED)
    futex(&thread->mask_state, FUTEX_WAKE_PRIVATE, 1);
  if (failed && !atomic_exchange(&has_warned, true)) warn_of_unpinned_thread();
}

/* Not a cancellation point: a cancelled thread must still reach its start routine. */
static Thread* begin_thread(Thread* thread) {
  int not_set = MASK_NOT_SET;
  atomic_compare_exchange_strong(&thread->mask_state, &not_set, MASK_AWAITED);
  while (thread->mask_state != MASK_SET) futex(&thread->mask_state, FUTEX_WAIT_PRIVATE, MASK_AWAITED);
  own_cpu = planned_cpu(settings(), thread);
  is_of_openmp = thread->role == ROLE_OPENMP;
  own_record = thread->record;
  if (!thread->needs_mask) record_runtime_binding();
  get_counters_for_new_thread(thread->inherits_counters);
  record_start(own_record);
  pthread_setspecific(end_of_thread, thread);
  return thread;
}

static void* start_posix_thread(void* planned) {
  const Thread* thread = begin_thread(planned);
  return ((void* (*)(void*))thread->start_routine)(thread->argument);
}

static int start_c11_thread(void* planned) {
  const Thread* thread = begin_thread(planned);
  return ((thrd_start_t)thread->start_routine)(thread->argument);
}

INTERPOSED int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                              void* (*start_routine)(void*), void* argument) {
  const Settings* config = settings();
  if (config == NULL) return next_pthread_create(handle, attributes, start_routine, argument);
  Thread* thread = plan_thread(config, (void*)start_routine, argument, attributes);
  if (thread == NULL) return EAGAIN;
  /* Read now: a thread that does not wait may end at once, and its struct be reused. */
  const bool waits_for_mask = thread->needs_mask;
  const int status = next_pthread_create(handle, attributes, start_posix_thread, thread);
  if (status != 0) recycle(thread);
  if (status == 0 && waits_for_mask) set_mask_and_wake(config, thread, *handle);
  return status;
}

/* glibc's thrd_create and thrd_join do not go through the POSIX functions. */
INTERPOSED int thrd_create(thrd_t* handle, thrd_start_t start_routine, void* argument) {
  const Settings* config = settings();
  if (config == NULL) return next_thrd_create(handle, start_routine, argument);
  Thread* thread = plan_thread(config, (void*)start_routine, argument, NULL);
  if (thread == NULL) return thrd_nomem;
  const bool waits_for_mask = thread->needs_mask;
  const int status = next_thrd_create(handle, start_c11_thread, thread);
  if (status != thrd_success) recycle(thread);
  if (status == thrd_success && waits_for_mask) set_mask_and_wake(config, thread, *handle);
  return status;
}

/* A join ends a batch of workers, and the next batch should land on the same CPUs. */
INTERPOSED int pthread_join(pthread_t handle, void** result) {
  if (settings() != NULL) restart_slot_order();
  return next_pthread_join(handle, result);
}

INTERPOSED int thrd_join(thrd_t handle, int* result) {
  if (settings() != NULL) restart_slot_order();
  return next_thrd_join(handle, result);
}
