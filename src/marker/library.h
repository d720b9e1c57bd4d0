/* What the marker library's files share. A "visit" is the time from a region's start to its stop. */
#ifndef NUMAWISE_MARKER_LIBRARY_H
#define NUMAWISE_MARKER_LIBRARY_H

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "channel/layout.h"

#define NUMAWISE_MARKER_LIBRARY
#pragma GCC visibility push(default)
#include "include/numawise/likwid/likwid.h"
#include "include/numawise/marker.h"
#pragma GCC visibility pop

#define EXPORTED __attribute__((visibility("default")))

typedef struct NumawiseMarkerHeader Header;
typedef struct NumawiseMarkerCounter Counter;
typedef struct NumawiseMarkerCount Count;
typedef struct NumawiseMarkerRecord Record;

/* Hidden names carry a prefix too, since the static library puts them beside the user's. */

static inline Count* counts_of(Record* record) { return (Count*)(record + 1); }
static inline void count_up(uint64_t* total) { __atomic_fetch_add(total, 1, __ATOMIC_RELAXED); }

/* --- counter_set.c: the open counters of a thread or socket for one turn --- */

typedef struct {
  int descriptor;
  int error;
  uint64_t id;    /* The kernel's, which it never gives to another event. */
  size_t members; /* For a leader, how many are open in its group; else 0. */
  struct perf_event_mmap_page* page;
} Slot;

typedef struct {
  const Counter* counters;
  Slot* slots;
  size_t size;
  size_t open;
} CounterSet;

bool nwm_open_set(CounterSet* set, uint32_t turn, int socket);
/* A forked child has the descriptors of its parent's counters, but not their pages. */
void nwm_close_set(CounterSet* set, bool has_pages);
/* After the program has closed one of the descriptors. The counters start from zero. */
void nwm_reopen_set(CounterSet* set);

/* --- user_read.c --- */

/* False if the counter cannot be read this way just now. */
bool nwm_read_in_user_space(const struct perf_event_mmap_page* page, Count* count);

/* --- tracker.c: the regions of a thread or socket --- */

typedef struct Tracker Tracker;

/* A region has a record for each CPU and turn in which it was started. */
typedef struct RecordLink {
  Record* record;
  struct RecordLink* next;
} RecordLink;

typedef struct {
  Record* record; /* That of the current or latest visit. */
  RecordLink* records;
  Tracker* socket; /* Where the current visit is counted too. */
  uint64_t started;
  size_t depth;
  size_t inherited_depth; /* Starts made before a fork, whose stops the child may ignore. */
  size_t hash;
  char* name;
  Count at_start[];
} Region;

struct Tracker {
  Region* latest;
  Region** table;
  size_t capacity;
  size_t regions;
  size_t open_regions;
  uint64_t owner;
  int socket;
  uint32_t turn;
  bool has_set;
  CounterSet set;
  Count* at_stop;
};

Tracker* nwm_new_tracker(int socket);
void nwm_free_tracker(Tracker* tracker);
/* In a forked child: forgets all that belongs to the parent, but for which regions were open. */
void nwm_inherit_tracker(Tracker* tracker);
/* Null, with a note in the header, if a new region finds no room. */
Region* nwm_find_region(Tracker* tracker, const char* name);
/* Opens the counters of that turn, unless a region is open. */
bool nwm_enter_turn(Tracker* tracker, uint32_t turn);
/* After the program has closed a counter: opens all of them again. Visits that are open lose their counts. */
void nwm_renew_counters(Tracker* tracker);
/* Makes region->record the one for the tracker's turn and this CPU. */
bool nwm_choose_record(Tracker* tracker, Region* region, int cpu);

/* --- process.c --- */

/* Null until a call has found that perfctr is measuring. */
extern Header* nwm_header;
extern _Thread_local Tracker* nwm_thread __attribute__((tls_model("initial-exec")));
extern uint32_t nwm_next_group_calls;
/* Whether any counter is socket-wide. */
extern bool nwm_counts_sockets;
/* Zeroed but for its size and name; null if there is no room. */
Record* nwm_new_record(size_t counts, const char* name);
/* Makes the calling thread's tracker. Null if nobody is measuring, or memory has run out. */
Tracker* nwm_set_up_thread(void);
/* The tracker of that CPU's socket, or null. Hold the lock while using it. */
Tracker* nwm_socket_tracker(int cpu);
void nwm_lock_sockets(void);
void nwm_unlock_sockets(void);

static inline const Counter* planned_counters(void) { return (const Counter*)(nwm_header + 1); }
static inline Tracker* own_tracker(void) { return nwm_thread != NULL ? nwm_thread : nwm_set_up_thread(); }

static inline uint32_t wanted_turn(void) {
  if (nwm_header->turns == 1) return 0;
  return (__atomic_load_n(&nwm_header->turn, __ATOMIC_RELAXED) +
          __atomic_load_n(&nwm_next_group_calls, __ATOMIC_RELAXED)) %
         nwm_header->turns;
}

/* --- markers.c --- */

/* The calling thread's region with a record to write to; null with `*error` set to 0 or a negative errno. */
Region* nwm_prepare_region(const char* name, int* error);

#endif
