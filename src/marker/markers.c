/* The functions of numawise/marker.h. A visit's own bookkeeping comes before its counters are read at the
 * start, and after they are read at the stop. */
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "marker/read_counters.h"

enum { ANY_CPU = -1 };

static inline uint64_t now(void) {
  if (nwm_header->uses_ticks) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
  }
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

/* What sched_getcpu() does first, without the call: the kernel keeps the number in the thread's rseq area. */
ALWAYS_INLINE int current_cpu(void) {
#if defined(RSEQ_SIG) && (defined(__clang__) ? __clang_major__ >= 14 : __GNUC__ >= 11)
  const volatile struct rseq* area = (struct rseq*)((char*)__builtin_thread_pointer() + __rseq_offset);
  const int cpu = (int)area->cpu_id;
  if (cpu >= 0) return cpu;
#endif
  return sched_getcpu();
}

ALWAYS_INLINE bool prepare_visit(Tracker* tracker, Region* region, int cpu) {
  const uint32_t turn = wanted_turn();
  if ((!tracker->has_set || tracker->turn != turn) && !nwm_enter_turn(tracker, turn)) return false;
  const Record* record = region->record;
  return (record != NULL && record->cpu == cpu && record->turn == tracker->turn) ||
         nwm_choose_record(tracker, region, cpu);
}

ALWAYS_INLINE void begin_visit(Tracker* tracker, Region* region) {
  region->depth = 1;
  region->record->is_open = 1;
  ++tracker->open_regions;
  if (tracker->set.open > 0 && !read_counters(&tracker->set, region->at_start)) {
    nwm_renew_counters(tracker);
    read_counters(&tracker->set, region->at_start);
  }
  region->started = now();
}

static void add_counts(const Tracker* tracker, const Region* region) {
  Count* sums = counts_of(region->record);
  for (size_t i = 0; i < tracker->set.size; ++i) {
    const Count* start = &region->at_start[i];
    const Count* stop = &tracker->at_stop[i];
    if (tracker->set.slots[i].error != 0 || start->error != 0 || stop->error != 0) {
      sums[i].error = tracker->set.slots[i].error != 0 ? tracker->set.slots[i].error : EBADF;
      continue;
    }
    sums[i].value += stop->value - start->value;
    /* A read in user space may give older times than one by system call before it. */
    if (stop->enabled_ns < start->enabled_ns || stop->running_ns < start->running_ns) continue;
    sums[i].enabled_ns += stop->enabled_ns - start->enabled_ns;
    sums[i].running_ns += stop->running_ns - start->running_ns;
  }
}

/* The counters have been read into tracker->at_stop. */
ALWAYS_INLINE void end_visit(Tracker* tracker, Region* region, uint64_t stopped) {
  Record* record = region->record;
  if (tracker->set.size > 0) add_counts(tracker, region);
  if (stopped > region->started) record->time += stopped - region->started;
  if (record->first_time == 0) record->first_time = region->started;
  record->last_time = stopped;
  record->is_open = 0;
  --tracker->open_regions;
}

/* A socket's counters run from when the first thread enters a region until the last one leaves it. */
static Tracker* enter_socket(const char* name, int cpu) {
  nwm_lock_sockets();
  Tracker* socket = nwm_socket_tracker(cpu);
  Region* region = socket != NULL ? nwm_find_region(socket, name) : NULL;
  if (region != NULL && region->depth > 0) {
    ++region->depth;
  } else if (region != NULL && prepare_visit(socket, region, ANY_CPU)) {
    begin_visit(socket, region);
  } else {
    socket = NULL;
  }
  nwm_unlock_sockets();
  return socket;
}

static void leave_socket(Tracker* socket, const char* name) {
  nwm_lock_sockets();
  Region* region = nwm_find_region(socket, name);
  if (--region->depth == 0) {
    const uint64_t stopped = now();
    read_counters(&socket->set, socket->at_stop);
    end_visit(socket, region, stopped);
    ++region->record->calls;
  }
  nwm_unlock_sockets();
}

ALWAYS_INLINE Region* region_named(Tracker* tracker, const char* name, int* error) {
  if (tracker == NULL) {
    *error = numawise_marker_is_off ? 0 : -ENOMEM;
    return NULL;
  }
  *error = name == NULL ? -EINVAL : -ENOMEM;
  if (name == NULL) {
    count_up(&nwm_header->nameless_calls);
    return NULL;
  }
  if (tracker->latest != NULL && strcmp(tracker->latest->name, name) == 0) return tracker->latest;
  return nwm_find_region(tracker, name);
}

Region* nwm_prepare_region(const char* name, int* error) {
  Tracker* tracker = own_tracker();
  Region* region = region_named(tracker, name, error);
  if (region == NULL || region->record != NULL) return region;
  return prepare_visit(tracker, region, current_cpu()) ? region : NULL;
}

int numawise_marker_start(const char* name) {
  int error = 0;
  Tracker* tracker = own_tracker();
  Region* region = region_named(tracker, name, &error);
  if (region == NULL) return error;
  if (region->depth > 0) { /* Recursion: the outermost visit covers this one. */
    ++region->depth;
    return 0;
  }
  const int cpu = current_cpu();
  if (!prepare_visit(tracker, region, cpu)) return -ENOMEM;
  if (nwm_counts_sockets) region->socket = enter_socket(name, cpu);
  begin_visit(tracker, region);
  return 0;
}

static int stop_without_start(Region* region) {
  if (region->inherited_depth > 0) {
    --region->inherited_depth;
    return 0;
  }
  int error = 0;
  if (nwm_prepare_region(region->name, &error) != NULL) ++region->record->stray_stops;
  return -EFAULT;
}

int numawise_marker_stop(const char* name) {
  int error = 0;
  Tracker* tracker = own_tracker();
  if (tracker == NULL) return numawise_marker_is_off ? 0 : -ENOMEM;
  const uint64_t stopped = now();
  if (tracker->set.open > 0) read_counters(&tracker->set, tracker->at_stop);
  Region* region = region_named(tracker, name, &error);
  if (region == NULL) return error;
  if (region->depth == 0) return stop_without_start(region);
  ++region->record->calls;
  if (--region->depth > 0) return 0;
  end_visit(tracker, region, stopped);
  region->record->moves += current_cpu() != region->record->cpu;
  if (region->socket != NULL) leave_socket(region->socket, name);
  return 0;
}

int numawise_marker_work(const char* name, double flops, double bytes) {
  int error = 0;
  Region* region = nwm_prepare_region(name, &error);
  if (region == NULL) return error;
  if (!isfinite(flops) || !isfinite(bytes) || flops < 0 || bytes < 0) {
    ++region->record->bad_declarations;
    return -EINVAL;
  }
  region->record->flops += flops;
  region->record->bytes += bytes;
  return 0;
}

int numawise_marker_next_group(void) {
  __atomic_fetch_add(&nwm_next_group_calls, 1, __ATOMIC_RELAXED);
  return 0;
}
