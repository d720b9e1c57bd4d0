/* Times the waits of POSIX threads. A lock is timed only if it is contended. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "recorder/late_binding.h"
#include "recorder/waits.h"

/* On x86-64, programs from before 2003 and those without symbol versions get another kind of condition
 * variable, which must not reach these wrappers. */
#if defined(__x86_64__)
#define CONDITION_VERSION "GLIBC_2.3.2"
#else
#define CONDITION_VERSION "GLIBC_2.17"
#endif

/* X(name, version) */
#define REPLACED_FUNCTIONS(X)                  \
  X(pthread_mutex_lock, NULL)                  \
  X(pthread_mutex_timedlock, NULL)             \
  X(pthread_rwlock_rdlock, NULL)               \
  X(pthread_rwlock_wrlock, NULL)               \
  X(pthread_spin_lock, NULL)                   \
  X(pthread_barrier_wait, NULL)                \
  X(pthread_cond_wait, CONDITION_VERSION)      \
  X(pthread_cond_timedwait, CONDITION_VERSION) \
  X(pthread_cond_clockwait, NULL)              \
  X(pthread_join, NULL)                        \
  X(sem_wait, NULL)                            \
  X(sem_timedwait, NULL)                       \
  X(sem_clockwait, NULL)

#define AS_POINTER(name, version) static void* next_##name;
REPLACED_FUNCTIONS(AS_POINTER)

/* Early, because dlsym takes the loader's lock, which a thread that holds the program's lock may hold too. */
__attribute__((constructor)) static void find_replaced_functions(void) {
  const int saved = errno;
#define FIND(name, version) __atomic_store_n(&next_##name, next_function(#name, version), __ATOMIC_RELAXED);
  REPLACED_FUNCTIONS(FIND)
  forget_loader_error();
  errno = saved;
}

static void* found(void** function) {
  if (__atomic_load_n(function, __ATOMIC_RELAXED) == NULL) find_replaced_functions();
  return __atomic_load_n(function, __ATOMIC_RELAXED);
}

#define NEXT(name) ((__typeof__(name)*)found(&next_##name))

#define LOCK_WRAPPER(name, try_name, parameters, ...)                     \
  INTERPOSED int name parameters {                                        \
    const int status = try_name(lock);                                    \
    if (status != EBUSY) return status;                                   \
    WAIT_IN_THIS_BLOCK = begin_wait_at(ACTIVITY_LOCK, SITE_LOCK, CALLER); \
    return NEXT(name)(__VA_ARGS__);                                       \
  }

LOCK_WRAPPER(pthread_mutex_lock, pthread_mutex_trylock, (pthread_mutex_t * lock), lock)
LOCK_WRAPPER(pthread_mutex_timedlock, pthread_mutex_trylock,
             (pthread_mutex_t * lock, const struct timespec* deadline), lock, deadline)
LOCK_WRAPPER(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, (pthread_rwlock_t * lock), lock)
LOCK_WRAPPER(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, (pthread_rwlock_t * lock), lock)
LOCK_WRAPPER(pthread_spin_lock, pthread_spin_trylock, (pthread_spinlock_t * lock), lock)

/* A thread that goes straight from one barrier to the next has no part in what happens in between. */
static bool has_skipped_phase(void) {
  enum { LEAST_WORK_NS = 5000 };
  const struct NumawiseWaits* waits = own_waits();
  return waits != NULL && now_ns() - waits->clocks.since_ns < LEAST_WORK_NS;
}

INTERPOSED int pthread_barrier_wait(pthread_barrier_t* barrier) {
  WAIT_IN_THIS_BLOCK =
      begin_wait_at(has_skipped_phase() ? ACTIVITY_SKIPPED : ACTIVITY_BARRIER, SITE_BARRIER, CALLER);
  return NEXT(pthread_barrier_wait)(barrier);
}

#define IDLE_WRAPPER(name, version, parameters, ...)                          \
  EXPORTED_AS(wrapped_##name, #name, version) int wrapped_##name parameters { \
    WAIT_IN_THIS_BLOCK = begin_wait(ACTIVITY_IDLE);                           \
    return ((__typeof__(wrapped_##name)*)found(&next_##name))(__VA_ARGS__);   \
  }

IDLE_WRAPPER(pthread_cond_wait, CONDITION_VERSION, (void* condition, void* lock), condition, lock)
IDLE_WRAPPER(pthread_cond_timedwait, CONDITION_VERSION, (void* condition, void* lock, const void* deadline),
             condition, lock, deadline)

/* glibc 2.30 added these two, and 2.34 gave them a new version. */
IDLE_WRAPPER(pthread_cond_clockwait, "GLIBC_2.30",
             (void* condition, void* lock, clockid_t clock, const void* deadline), condition, lock, clock,
             deadline)
ALSO_EXPORTED_AS(wrapped_pthread_cond_clockwait, "pthread_cond_clockwait", "GLIBC_2.34")
IDLE_WRAPPER(sem_clockwait, "GLIBC_2.30", (void* semaphore, clockid_t clock, const void* deadline), semaphore,
             clock, deadline)
ALSO_EXPORTED_AS(wrapped_sem_clockwait, "sem_clockwait", "GLIBC_2.34")

INTERPOSED int pthread_join(pthread_t thread, void** result) {
  WAIT_IN_THIS_BLOCK = begin_wait(ACTIVITY_IDLE);
  return NEXT(pthread_join)(thread, result);
}

/* Python takes its locks this way, and mostly finds them free. */
static bool is_available(sem_t* semaphore) {
  int value = 0;
  return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

INTERPOSED int sem_wait(sem_t* semaphore) {
  WAIT_IN_THIS_BLOCK = is_available(semaphore) ? (Wait){0} : begin_wait(ACTIVITY_IDLE);
  return NEXT(sem_wait)(semaphore);
}

INTERPOSED int sem_timedwait(sem_t* semaphore, const struct timespec* deadline) {
  WAIT_IN_THIS_BLOCK = is_available(semaphore) ? (Wait){0} : begin_wait(ACTIVITY_IDLE);
  return NEXT(sem_timedwait)(semaphore, deadline);
}
