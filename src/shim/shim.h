/* The LD_PRELOAD library that places threads. It runs inside other people's programs, so it uses libc only,
 * leaves errno alone, and does nothing where a program has chosen its own affinity.
 *
 * "The list" is the CPU list that pin was given, and a "slot" is a position in it. Slot 0 is the main
 * thread's. A "mask" is the set of CPUs on which a thread may run. */
#ifndef NUMAWISE_SHIM_SHIM_H
#define NUMAWISE_SHIM_SHIM_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "channel/layout.h"
#include "channel/preloading.h"
#include "shim/libraries.h"
#include "shim/protocol.h"

/* --- masks.c --- */

enum { MAX_CPUS = 8192, NO_CPU = -1 };

typedef struct {
  cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} Mask;

Mask mask_of_cpu(int cpu);
void mask_add(Mask* mask, int cpu);
bool mask_has(const Mask* mask, int cpu);
bool masks_equal(const Mask* a, const Mask* b);
/* NO_CPU unless the mask holds exactly one. */
int only_cpu(const Mask* mask);
/* Thread 0 is the caller. */
bool read_mask(pid_t thread, Mask* mask);
bool write_mask(pid_t thread, const Mask* mask);

/* --- settings.c --- */

typedef struct {
  int* cpus; /* The list. */
  size_t count;
  Mask whole;
  bool main_now;
  bool is_commands_process; /* As opposed to one that the command has started. */
  uint64_t skip_mask;
  const char* worker_libraries;
  const char* helper_libraries;
} Settings;

/* NULL if the shim has nothing to do in this process. Set up on first use, because other libraries'
 * constructors start threads before ours has run. */
const Settings* settings(void);
bool program_has_started(void);

/* The function that the shim's replaces. Give `version` if libc has several, since before glibc 2.36 dlsym
 * picks the oldest; otherwise NULL. */
void* next_function(const char* name, const char* version);

/* --- roles.c --- */

typedef enum NumawiseRole Role;

/* `module` gets the file name of the library that owns the thread; "" for the executable. */
Role role_of_thread(const void* start_routine, const void* argument, const char** module);
/* Whether its threads form a pool; see slots.c. With --worker they are the program's own workers instead. */
bool has_pool(const char* module);
/* `names` are starts of file names, joined by colons. */
bool is_among(const char* module, const char* names);
bool is_in_library(const void* address, const char* names);
bool is_any_library_loaded(const char* names);
const char* path_of_loaded_library(const char* names); /* NULL if there is none. */

/* --- slots.c --- */

enum { NO_SLOT = -1, NO_POOL = -1 };

/* Also for a child of fork, in which only the caller lives on. */
void reset_slots(const Settings* config);
int take_worker_slot(const Settings* config);
int take_openmp_slot(const Settings* config);
/* For a thread of a compute library's pool. Sets `*pool`. */
int take_pool_slot(const Settings* config, const char* module, int* pool);
void release_slot(int slot, Role role, int pool);
/* The next worker gets the first free slot, not the one after the last worker's. */
void restart_slot_order(void);

/* --- thread_records.c --- */

typedef struct NumawiseThreadRecord ThreadRecord;

void set_up_records(void);
void reset_records_after_fork(void);
/* A record for a thread that is about to be created; NULL if there is no room. `ended` is one whose thread
 * has ended, or NULL. The functions below accept NULL. */
ThreadRecord* new_thread_record(ThreadRecord* ended);
void record_plan(ThreadRecord* record, Role role, int intended_cpu, const char* module);
/* These two are called by the thread itself. */
void record_start(ThreadRecord* record);
void record_end(ThreadRecord* record);

/* --- counter_requests.c: these do nothing unless perfctr has chosen --counters-for own-cpus --- */

void set_up_counter_requests(const Settings* config);
/* Whether those that the caller creates do. */
bool new_threads_ask_for_counters(void);
/* For its creator, just before it creates the thread. */
bool will_thread_inherit_counters(bool is_pinned);
/* For the new thread, once it has its mask. */
void get_counters_for_new_thread(bool has_inherited);
/* After the program has set the mask of the caller, or of another thread. */
void get_counters_after_move(bool is_callers_move);
/* Before the caller starts a process or a program. */
void pass_counters_on(void);

/* --- threads.c --- */

void set_up_threads(void);
void reset_threads_after_fork(void);
bool has_created_threads(void);
bool is_openmp_thread(void);
/* Records the CPU to which the caller's OpenMP runtime has bound it, before the program changes that. */
void record_runtime_binding(void);
/* Whether the calling thread, which has this mask, got it from pinning and not from the program. */
bool is_mask_from_pinning(const Settings* config, const Mask* mask);

/* --- main_thread.c --- */

void set_up_main_thread(void);
void reset_main_thread_after_fork(void);
bool is_main_thread(void);
/* Whether this process was made by fork, and has not called exec since. */
bool is_forked_process(void);
/* Moves the main thread to slot 0, the first time only, unless something else has bound it.
 * `is_for_runtime`: OpenMP or TBB is creating a thread, and must not be called back. */
void pin_main_thread(const Settings* config, bool is_for_runtime);
/* Moves the main thread to slot 0 until end_temporary_pin(). That is for a pool, which starts when its
 * library is loaded and may never get work. Only the command's own process does it, since others may run side
 * by side. */
void pin_main_thread_temporarily(const Settings* config);
/* If the caller is a main thread that is pinned temporarily, gives it the whole list back. Safe before
 * set-up. */
void end_temporary_pin(void);
/* Whether the program narrowed its main thread's mask before the shim did. If so, even slot 0 is the
 * program's own choice. */
bool main_thread_left_list_by_itself(void);
/* For a process with one thread, on slot 0: whether it put itself there, as taskset does. */
bool main_thread_bound_itself(void);
/* Whether the program is topo, pin, perfctr or bench. Like a runtime, they place their threads themselves. */
bool is_own_tool(void);

/* --- processes.c --- */

void set_up_processes(void);

/* --- sanitizers.c --- */

/* The bytes for a copy of a new process's environment that has NUMAWISE_ASAN_OPTION; 0 if it needs no such
 * copy. */
size_t room_for_asan_option(char* const environment[]);
/* Makes that copy in `room`, and writes no other memory, since it also runs in children of vfork. */
char* const* with_asan_option(char* const environment[], void* room);

#endif
