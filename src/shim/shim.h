/* The LD_PRELOAD library that places threads. It runs inside other people's programs, so it uses libc only,
 * leaves errno alone, and does nothing where a program has chosen its own affinity. */
#ifndef NUMAWISE_SHIM_SHIM_H
#define NUMAWISE_SHIM_SHIM_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "shim/ledger.h"
#include "shim/libraries.h"

/* Marks a function that stands in for libc's. Everything else is hidden. */
#define INTERPOSED __attribute__((visibility("default")))
/* The general model may allocate on first use, which a child of vfork must not. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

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
  int* cpus; /* The list. Entry 0 is the main thread's. */
  size_t count;
  Mask whole;
  bool main_now;
  bool is_commands_process; /* As opposed to one that the command has started. */
  uint64_t skip_mask;
  const char* worker_libraries;
  const char* helper_libraries;
  const char* ledger_path;
} Settings;

/* NULL if the shim has nothing to do in this process. Set up on first use, because other libraries'
 * constructors start threads before ours has run. */
const Settings* settings(void);
bool program_has_started(void);

/* The definition that ours hides. Before glibc 2.36, dlsym picks the oldest of several versions, so those
 * functions name theirs; for others `version` is NULL. */
void* next_function(const char* name, const char* version);

/* --- roles.c --- */

typedef enum NumawiseRole Role;

/* `module` gets the file name of the library that owns the thread; "" for the executable. */
Role role_of_thread(const void* start_routine, const void* argument, const char** module);
/* Whether its threads form a pool; see pools.c. With --worker they are the program's own workers instead. */
bool has_pool(const char* module);
/* `names` are starts of file names, joined by colons. */
bool is_among(const char* module, const char* names);
bool is_in_library(const void* address, const char* names);
bool is_any_library_loaded(const char* names);
const char* path_of_loaded_library(const char* names); /* NULL if there is none. */

/* --- slots.c: which entries of the list are in use --- */

enum { NO_SLOT = -1 };

/* Also for a child of fork, in which only the caller lives on. */
void reset_slots(const Settings* config);
int take_worker_slot(const Settings* config);
int take_openmp_slot(const Settings* config);
void release_slot(int slot, Role role);
/* The next worker gets the first free entry, not the one after the last worker's. */
void restart_slot_order(void);

/* --- pools.c --- */

enum { NO_POOL = -1 };

/* Returns the pool of the library's next thread, and puts that thread's entry in `slot`. */
int join_pool(const Settings* config, const char* module, int* slot);
void leave_pool(int pool);
/* Whether this process is a copy of its parent, as those of Python's multiprocessing are. The pools of all
 * copies would meet on the same entries. */
bool is_in_process_pool(const Settings* config);
void reset_pools_after_fork(void);

/* --- ledger.c --- */

typedef struct NumawiseLedgerEntry LedgerEntry;

/* An entry for a thread that is about to be created; NULL if there is no room. `ended` is one whose thread
 * has ended, or NULL. The functions below accept NULL. */
LedgerEntry* new_ledger_entry(const Settings* config, LedgerEntry* ended);
void describe_in_ledger(LedgerEntry* entry, Role role, int intended_cpu, const char* module);
/* These two are called by the thread itself. */
void record_start(LedgerEntry* entry);
void record_end(LedgerEntry* entry);
void reset_ledger_after_fork(void);

/* --- threads.c --- */

void set_up_threads(void);
void reset_threads_after_fork(void);
bool has_created_threads(void);
bool is_openmp_thread(void);
/* If the caller's runtime has bound it, records where, before the program binds it anew. */
void record_runtime_binding(void);
/* Whether the calling thread, which has this mask, got it from pinning and not from the program. */
bool is_mask_from_pinning(const Settings* config, const Mask* mask);

/* --- main_thread.c --- */

void set_up_main_thread(void);
void reset_main_thread_after_fork(void);
bool is_main_thread(void);
/* Moves the main thread to entry 0, the first time only, unless something else has bound it.
 * `is_for_runtime`: OpenMP or TBB is creating a thread, and must not be called back. */
void pin_main_thread(const Settings* config, bool is_for_runtime);
/* For a pool, which starts when its library is loaded and may never work: moves the main thread to entry 0
 * until release_main_thread(). Only in the command's own process, since others may run side by side. */
void hold_main_thread(const Settings* config);
/* If the caller is a main thread that is held, gives it the whole list back. It does not set up. */
void release_main_thread(void);
/* Whether the program narrowed its main thread's mask before pinning did. Even entry 0 is then its own
 * choice. */
bool main_thread_left_list_by_itself(void);
/* For a process with one thread, on entry 0: whether it put itself there, as taskset does. */
bool main_thread_bound_itself(void);

/* --- processes.c --- */

void set_up_processes(void);

#endif
