/* Decides when the main thread is pinned, and notes when a runtime or the program binds it instead. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/shim.h"

static int (*next_sched_setaffinity)(pid_t, size_t, const cpu_set_t*);
static int (*next_pthread_setaffinity)(pthread_t, size_t, const cpu_set_t*);
static atomic_bool is_pinned;
static atomic_bool is_pinned_temporarily;
static atomic_bool was_pinned_temporarily;
static atomic_bool program_set_a_mask;
static atomic_bool left_list_by_itself;
static bool is_child_of_fork;
static bool is_numawise_tool;

void set_up_main_thread(void) {
  next_sched_setaffinity = next_function("sched_setaffinity", "GLIBC_2.3.4");
  next_pthread_setaffinity = next_function("pthread_setaffinity_np", "GLIBC_2.3.4");
}

void reset_main_thread_after_fork(void) {
  is_pinned = false;
  is_pinned_temporarily = false;
  was_pinned_temporarily = false;
  program_set_a_mask = false;
  left_list_by_itself = false;
  is_child_of_fork = true;
}

bool is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

bool is_forked_process(void) { return is_child_of_fork; }

static bool main_thread_has_whole_list(const Settings* config) {
  Mask mask;
  return read_mask(getpid(), &mask) && masks_equal(&mask, &config->whole);
}

void pin_main_thread_temporarily(const Settings* config) {
  if (is_pinned || is_child_of_fork || !config->is_commands_process) return;
  if (!main_thread_has_whole_list(config)) return;
  const Mask mask = mask_of_cpu(config->cpus[0]);
  is_pinned_temporarily = write_mask(getpid(), &mask);
  was_pinned_temporarily = true;
}

static void undo_temporary_pin(void) {
  if (!atomic_exchange(&is_pinned_temporarily, false)) return;
  const Settings* config = settings();
  Mask mask;
  if (read_mask(getpid(), &mask) && only_cpu(&mask) == config->cpus[0]) write_mask(getpid(), &config->whole);
}

void end_temporary_pin(void) {
  if (is_pinned_temporarily && is_main_thread()) undo_temporary_pin();
}

/* tbb::this_task_arena::max_concurrency */
#define TBB_MAX_CONCURRENCY "_ZN3tbb6detail2r115max_concurrencyEPKNS0_2d115task_arena_baseE"

/* Null unless the program was linked with these runtimes. */
extern int omp_get_num_procs(void) __attribute__((weak));
extern int tbb_max_concurrency(const void* arena) __asm__(TBB_MAX_CONCURRENCY) __attribute__((weak));

/* Looks in a runtime that was loaded by dlopen, which then stays loaded. Not after a fork, when the list of
 * libraries may be locked by a thread that no longer exists. */
static void* function_in(const char* libraries, const char* name) {
  const char* path = is_child_of_fork ? NULL : path_of_loaded_library(libraries);
  void* library = path != NULL ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  return library != NULL ? dlsym(library, name) : NULL;
}

/* libomp and TBB count their CPUs on first use, from the main thread's mask. That use may come after the main
 * thread has been pinned for another reason, so they are made to count beforehand. */
static void let_runtimes_count_cpus(void) {
  if (!is_main_thread()) return;
  int (*openmp)(void) = omp_get_num_procs;
  int (*tbb)(const void*) = tbb_max_concurrency;
  if (openmp == NULL) openmp = function_in(LLVM_RUNTIMES, "omp_get_num_procs");
  if (tbb == NULL) tbb = function_in(TBB_LIBRARY ".so.12:" TBB_LIBRARY "-", TBB_MAX_CONCURRENCY);
  if (openmp != NULL) openmp();
  if (tbb != NULL) tbb(NULL);
}

void pin_main_thread(const Settings* config, bool is_for_runtime) {
  if (atomic_exchange(&is_pinned, true)) return;
  undo_temporary_pin();
  if (!main_thread_has_whole_list(config)) return;
  if (!is_for_runtime) let_runtimes_count_cpus();
  const Mask mask = mask_of_cpu(config->cpus[0]);
  write_mask(getpid(), &mask);
}

bool main_thread_left_list_by_itself(void) { return left_list_by_itself; }

bool main_thread_bound_itself(void) {
  if (is_any_library_loaded(OPENMP_RUNTIMES)) return false;
  return !is_pinned || program_set_a_mask;
}

/* A thread that the shim has placed for its runtime may still be moved by that runtime. */
static void record_binding_unless_by_runtime(const void* caller) {
  if (is_openmp_thread() && !is_in_library(caller, PREPLACED_RUNTIMES)) record_runtime_binding();
}

INTERPOSED int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t* mask) {
  const Settings* config = settings(); /* It must see the mask that the process started with. */
  program_set_a_mask = true;
  if (thread == 0 || thread == getpid()) end_temporary_pin();
  record_binding_unless_by_runtime(__builtin_return_address(0));
  const bool is_the_programs =
      config != NULL && !is_pinned && (left_list_by_itself || main_thread_has_whole_list(config));
  const int status = next_sched_setaffinity(thread, size, mask);
  /* Libraries that probe the machine put the mask back afterwards. */
  if (is_the_programs) left_list_by_itself = !main_thread_has_whole_list(config);
  if (status == 0) get_counters_after_move(thread == 0);
  return status;
}

static bool has_teams_of_one(void) {
  const char* team_size = getenv("OMP_NUM_THREADS");
  return team_size != NULL && strtol(team_size, NULL, 10) == 1;
}

/* libgomp binds the main thread as it loads. A library that then counts that thread's CPUs would find one. So
 * if such a library is loaded, or dlopen may still bring one, the shim puts the binding off: until the first
 * thread is created, or with --main now until its constructor runs. With OMP_NUM_THREADS=1, libomp and
 * OpenBLAS need no count. */
static bool should_main_thread_wait(void) {
  if (is_pinned) return false;
  return program_has_started() || is_any_library_loaded("libpython:" TBB_LIBRARY) ||
         (!has_teams_of_one() && is_any_library_loaded(LLVM_RUNTIMES ":libopenblas"));
}

/* libgomp moves any thread that starts a team to the first place. With OMP_NUM_THREADS=1, workers that each
 * call an OpenMP library would all end up on that one CPU, so they are not moved. */
static bool should_ignore_runtime(void) {
  return is_main_thread() ? should_main_thread_wait() : has_teams_of_one() && !is_openmp_thread();
}

INTERPOSED int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* mask) {
  const Settings* config = settings();
  const void* caller = __builtin_return_address(0);
  if (config != NULL && pthread_equal(thread, pthread_self())) {
    if (is_in_library(caller, OPENMP_RUNTIMES) && should_ignore_runtime()) {
      if (was_pinned_temporarily) pin_main_thread_temporarily(config); /* The runtime has counted its CPUs. */
      return 0;
    }
    end_temporary_pin();
  }
  record_binding_unless_by_runtime(caller);
  const int status = next_pthread_setaffinity(thread, size, mask);
  if (status == 0) get_counters_after_move(pthread_equal(thread, pthread_self()) != 0);
  return status;
}

bool is_own_tool(void) { return is_numawise_tool; }

/* Called by our own tools when one of them is the pinned program. A tool chooses among all of the list's
 * CPUs, so its main thread gets them back. The shim treats that, and every later mask, as the program's own
 * choice. */
INTERPOSED void numawise_pin_release_main_thread(void) {
  const Settings* config = settings();
  if (config == NULL) return;
  is_numawise_tool = true;
  pin_main_thread(config, true); /* That happens once at most, so no worker causes it later. */
  sched_setaffinity(0, sizeof config->whole, config->whole.sets);
}
