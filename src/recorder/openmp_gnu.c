/* Wraps the entry points that GCC's code calls, since libgomp has no interface for tools. */
#include "recorder/late_binding.h"
#include "recorder/openmp_llvm.h"
#include "recorder/openmp_team.h"

/* X(name, version) */
#define REGION_FUNCTIONS(X)                                    \
  X(GOMP_parallel, "GOMP_4.0")                                 \
  X(GOMP_parallel_sections, "GOMP_4.0")                        \
  X(GOMP_parallel_loop_static, "GOMP_4.0")                     \
  X(GOMP_parallel_loop_dynamic, "GOMP_4.0")                    \
  X(GOMP_parallel_loop_guided, "GOMP_4.0")                     \
  X(GOMP_parallel_loop_runtime, "GOMP_4.0")                    \
  X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5")       \
  X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5")        \
  X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0")       \
  X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0") \
  X(GOMP_parallel_reductions, "GOMP_5.0")
#define BARRIER_FUNCTIONS(X)          \
  X(GOMP_barrier, "GOMP_1.0")         \
  X(GOMP_loop_end, "GOMP_1.0")        \
  X(GOMP_sections_end, "GOMP_1.0")    \
  X(GOMP_barrier_cancel, "GOMP_4.0")  \
  X(GOMP_loop_end_cancel, "GOMP_4.0") \
  X(GOMP_sections_end_cancel, "GOMP_4.0")
#define TEAM_WAIT_FUNCTIONS(X)          \
  X(GOMP_single_copy_start, "GOMP_1.0") \
  X(GOMP_taskwait, "GOMP_2.0")          \
  X(GOMP_taskgroup_end, "GOMP_4.0")     \
  X(GOMP_taskwait_depend, "GOMP_5.0")
#define TASK_FUNCTIONS(X) \
  X(GOMP_task, "GOMP_2.0") X(GOMP_taskloop, "GOMP_4.5") X(GOMP_taskloop_ull, "GOMP_4.5")
// clang-format off
#define OTHER_FUNCTIONS(X) \
  X(GOMP_single_start, ) X(GOMP_ordered_start, ) X(GOMP_critical_start, ) X(GOMP_critical_end, ) \
  X(GOMP_critical_name_start, ) X(GOMP_critical_name_end, ) X(GOMP_atomic_start, ) X(GOMP_atomic_end, ) \
  X(omp_set_lock, ) X(omp_test_lock, ) X(omp_set_nest_lock, ) X(omp_test_nest_lock, ) X(omp_set_lock_, ) \
  X(omp_test_lock_, ) X(omp_set_nest_lock_, ) X(omp_test_nest_lock_, ) X(omp_get_num_threads, ) \
  X(__kmpc_fork_call, )
// clang-format on
#define GNU_FUNCTIONS(X) \
  REGION_FUNCTIONS(X) BARRIER_FUNCTIONS(X) TEAM_WAIT_FUNCTIONS(X) TASK_FUNCTIONS(X) OTHER_FUNCTIONS(X)

#define AS_INDEX(name, version) INDEX_##name,
enum { GNU_FUNCTIONS(AS_INDEX) GNU_FUNCTION_COUNT };
#define AS_NAME(name, version) #name,
static const char* const gnu_names[] = {GNU_FUNCTIONS(AS_NAME)};

static void do_nothing(void) {}

/* LLVM's runtime has these entry points too. From here on, the place of its own one says whether it is that.
 */
static void mark_runtime(void** functions) {
  if (functions[INDEX_GOMP_parallel] != NULL &&
      !are_in_same_object(functions[INDEX_GOMP_parallel], functions[INDEX___kmpc_fork_call]))
    functions[INDEX___kmpc_fork_call] = (void*)do_nothing;
}

static Callers gnu_callers;
static const LateLibrary gnu = {.names = gnu_names,
                                .count = GNU_FUNCTION_COUNT,
                                .prefixes = {"GOMP_", "omp_"},
                                .adjust = mark_runtime,
                                .callers = &gnu_callers};

/* That of the outermost region that the thread is in or was last in. */
static PER_THREAD const void* running_body;

static void* real_gnu_function(int index, const void* caller) {
  return real_function(&gnu, index, caller, running_body);
}

#define REAL(name) real_gnu_function(INDEX_##name, __builtin_return_address(0))
#define WRAPPER(type, name, version) EXPORTED_AS(wrapped_##name, #name, version) type wrapped_##name

/* LLVM's runtime reports regions, barriers and tasks by itself. */
static bool is_libgomp(const void* caller) {
  return real_gnu_function(INDEX___kmpc_fork_call, caller) == (void*)do_nothing;
}

/* --- Regions --- */

typedef void Body(void* data);

typedef struct {
  void* reductions; /* GOMP_parallel_reductions reads the first word of a body's data. */
  Body* body;
  void* data;
  Team* team;
  const void* leader;
} Region;

static void run_body(void* argument) {
  const Region* region = argument;
  const bool is_leader = region->leader == &running_body;
  running_body = (const void*)region->body;
  int (*count_threads)(void) = is_leader ? real_gnu_function(INDEX_omp_get_num_threads, running_body) : NULL;
  begin_body(region->team, count_threads != NULL ? count_threads() : 0, is_leader);
  region->body(region->data);
  end_body();
}

typedef long RegionFunction(Body* body, void* data, long c, long d, long e, long f, long g, long h);

static long run_region(int index, Body* body, void* data, long c, long d, long e, long f, long g, long h) {
  forget_unloaded_callers(&gnu);
  /* The body is in the caller's object, whereas the return address is not after a tail call. */
  RegionFunction* real = real_gnu_function(index, (const void*)body);
  if (!is_libgomp((const void*)body)) {
    running_body = next_llvm_body = (const void*)body;
    return real(body, data, c, d, e, f, g, h);
  }
  const void* outer_body = running_body;
  Region region = {index == INDEX_GOMP_parallel_reductions ? *(void**)data : NULL, body, data,
                   begin_region((const void*)body), &running_body};
  const long result = real(run_body, &region, c, d, e, f, g, h);
  end_region(region.team);
  if (outer_body != NULL && region.team == NULL) running_body = outer_body;
  return result;
}

#define REGION_WRAPPER(name, version)                                                                     \
  WRAPPER(long, name, version)(Body * body, void* data, long c, long d, long e, long f, long g, long h) { \
    return run_region(INDEX_##name, body, data, c, d, e, f, g, h);                                        \
  }
REGION_FUNCTIONS(REGION_WRAPPER)

/* --- Waits for the team --- */

static long wait_at_barrier(int index, const void* caller) {
  long (*real)(void) = real_gnu_function(index, caller);
  if (!is_libgomp(caller)) return real();
  begin_barrier();
  const long result = real();
  end_barrier();
  return result;
}

#define BARRIER_WRAPPER(name, version) \
  WRAPPER(long, name, version)(void) { return wait_at_barrier(INDEX_##name, __builtin_return_address(0)); }
BARRIER_FUNCTIONS(BARRIER_WRAPPER)

static long wait_for_team(int index, const void* caller, long argument) {
  long (*real)(long) = real_gnu_function(index, caller);
  if (!is_libgomp(caller)) return real(argument);
  pause_work();
  const long result = real(argument);
  resume_work();
  return result;
}

#define TEAM_WAIT_WRAPPER(name, version)                                       \
  WRAPPER(long, name, version)(long argument) {                                \
    return wait_for_team(INDEX_##name, __builtin_return_address(0), argument); \
  }
TEAM_WAIT_FUNCTIONS(TEAM_WAIT_WRAPPER)

WRAPPER(bool, GOMP_single_start, "GOMP_1.0")(void) {
  const bool is_chosen = ((bool (*)(void))REAL(GOMP_single_start))();
  if (is_chosen) note_single();
  return is_chosen;
}

/* --- Tasks ---
 *
 * A task that runs at a barrier is work. The runtime copies a task's data and writes into it, so there is no
 * room in that for the task's function. Instead each function gets a starter of its own. */

enum { TASK_STARTERS = 256 };
static Body* task_bodies[TASK_STARTERS];

__attribute__((noinline)) static void run_task(int number, void* data) {
  const struct NumawiseWaits* waits = own_waits();
  const bool was_waiting = waits != NULL && is_waiting(waits);
  resume_work();
  task_bodies[number](data);
  if (was_waiting) pause_work();
}

/* clang-format off */
#define SIXTEEN(X, high) \
  X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
  X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define ALL_STARTERS(X) \
  SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) \
  SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
  SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
/* clang-format on */
#define STARTER(number) \
  static void start_task_##number(void* data) { run_task(number, data); }
ALL_STARTERS(STARTER)
#define STARTER_ADDRESS(number) start_task_##number,
static Body* const task_starters[TASK_STARTERS] = {ALL_STARTERS(STARTER_ADDRESS)};

/* The body itself if all starters are taken. */
static Body* starter_of(Body* body) {
  for (uintptr_t probe = 0; probe < TASK_STARTERS; ++probe) {
    const uintptr_t number = ((uintptr_t)body / 16 + probe) % TASK_STARTERS;
    Body* owner = __atomic_load_n(&task_bodies[number], __ATOMIC_RELAXED);
    if (owner == NULL && __atomic_compare_exchange_n(&task_bodies[number], &owner, body, false,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      owner = body;
    if (owner == body) return task_starters[number];
  }
  return body;
}

#define TASK_PARAMETERS \
  Body *body, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define TASK_WRAPPER(name, version)                                                              \
  WRAPPER(void, name, version)(TASK_PARAMETERS) {                                                \
    void (*real)(TASK_PARAMETERS) = real_gnu_function(INDEX_##name, (const void*)body);          \
    real(is_libgomp((const void*)body) ? starter_of(body) : body, b, c, d, e, f, g, h, i, j, k); \
  }
TASK_FUNCTIONS(TASK_WRAPPER)

/* --- Locks --- */

#define CRITICAL_WRAPPERS(kind, name)                              \
  WRAPPER(void, GOMP_##kind##_start, "GOMP_1.0")(void* argument) { \
    void (*real)(void*) = REAL(GOMP_##kind##_start);               \
    WAIT_IN_THIS_BLOCK = begin_critical(name, CALLER);             \
    real(argument);                                                \
  }                                                                \
  WRAPPER(void, GOMP_##kind##_end, "GOMP_1.0")(void* argument) {   \
    ((void (*)(void*))REAL(GOMP_##kind##_end))(argument);          \
    end_critical(name);                                            \
  }
CRITICAL_WRAPPERS(critical, &gnu)
CRITICAL_WRAPPERS(critical_name, argument)
CRITICAL_WRAPPERS(atomic, &gnu_callers)

WRAPPER(void, GOMP_ordered_start, "GOMP_1.0")(void) {
  void (*real)(void) = REAL(GOMP_ordered_start);
  WAIT_IN_THIS_BLOCK = begin_wait_at(ACTIVITY_LOCK, SITE_CRITICAL, CALLER);
  real();
}

#define LOCK_WRAPPER(kind)                                                \
  WRAPPER(void, omp_set_##kind, "OMP_3.0")(void* lock) {                  \
    if (((int (*)(void*))REAL(omp_test_##kind))(lock) != 0) return;       \
    WAIT_IN_THIS_BLOCK = begin_wait_at(ACTIVITY_LOCK, SITE_LOCK, CALLER); \
    ((void (*)(void*))REAL(omp_set_##kind))(lock);                        \
  }
LOCK_WRAPPER(lock)
LOCK_WRAPPER(nest_lock)
LOCK_WRAPPER(lock_)
LOCK_WRAPPER(nest_lock_)
