/* The functions of numawise/likwid/likwid.h. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "marker/library.h"

static int as_likwid(int result) { return numawise_marker_is_off ? -EFAULT : result; }

void likwid_markerInit(void) { likwid_markerThreadInit(); }

void likwid_markerThreadInit(void) {
  Tracker* tracker = own_tracker();
  if (tracker != NULL) nwm_enter_turn(tracker, wanted_turn());
}

int likwid_markerRegisterRegion(const char* name) {
  int error = 0;
  return nwm_prepare_region(name, &error) != NULL ? 0 : as_likwid(error);
}

void likwid_markerClose(void) {}

int likwid_markerStartRegion(const char* name) { return as_likwid(numawise_marker_start(name)); }

int likwid_markerStopRegion(const char* name) { return as_likwid(numawise_marker_stop(name)); }

static void reset_region(const Region* region) {
  for (const RecordLink* link = region->records; link != NULL; link = link->next) {
    Record* record = link->record;
    record->calls = record->time = record->first_time = record->last_time = record->moves = 0;
    record->flops = record->bytes = 0;
    for (size_t i = 0; i < record->counts; ++i)
      counts_of(record)[i] = (Count){.error = counts_of(record)[i].error};
  }
}

int likwid_markerResetRegion(const char* name) {
  int error = 0;
  const Region* region = nwm_prepare_region(name, &error);
  if (region == NULL) return as_likwid(error);
  if (region->depth > 0) return -EFAULT;
  reset_region(region);
  if (region->socket == NULL) return 0;
  nwm_lock_sockets();
  reset_region(nwm_find_region(region->socket, name));
  nwm_unlock_sockets();
  return 0;
}

/* Adds each counter's total to its event. Returns one more than the highest event that has a counter. */
static int add_events(const Tracker* tracker, const Region* region, double* events, int room) {
  int length = 0;
  for (size_t i = 0; i < tracker->set.size; ++i) {
    const Counter* counter = &tracker->set.counters[i];
    if (counter->event < 0 || counter->event >= room) continue;
    if (counter->event >= length) length = counter->event + 1;
    Count sum = {.error = tracker->set.slots[i].error};
    for (const RecordLink* link = region->records; link != NULL; link = link->next) {
      if (link->record->turn != tracker->turn) continue;
      const Count* count = &counts_of(link->record)[i];
      sum = (Count){sum.value + count->value, sum.enabled_ns + count->enabled_ns,
                    sum.running_ns + count->running_ns, sum.error | count->error};
    }
    if (sum.error != 0 || (sum.running_ns == 0 && sum.enabled_ns > 0)) continue;
    const double share =
        sum.running_ns < sum.enabled_ns ? (double)sum.running_ns / (double)sum.enabled_ns : 1;
    double* event = &events[counter->event];
    *event = (isnan(*event) ? 0 : *event) + (double)sum.value * counter->scale / share;
  }
  return length;
}

static int collect_events(const Tracker* tracker, const Region* region, double* events, int room) {
  if (room > (int)nwm_header->most_events) room = (int)nwm_header->most_events;
  for (int i = 0; i < room; ++i) events[i] = NAN;
  int length = add_events(tracker, region, events, room);
  if (region->socket != NULL) {
    nwm_lock_sockets();
    const int of_socket =
        add_events(region->socket, nwm_find_region(region->socket, region->name), events, room);
    nwm_unlock_sockets();
    if (of_socket > length) length = of_socket;
  }
  return nwm_header->turns == 1 && room > 0 ? room : length;
}

void likwid_markerGetRegion(const char* name, int* room, double* counts, double* seconds, int* calls) {
  int error = 0;
  const Region* region = nwm_prepare_region(name, &error);
  uint64_t time = 0;
  uint64_t visits = 0;
  for (const RecordLink* link = region != NULL ? region->records : NULL; link != NULL; link = link->next) {
    if (link->record->turn != nwm_thread->turn) continue;
    time += link->record->time;
    visits += link->record->calls;
  }
  if (room != NULL)
    *room = region != NULL && counts != NULL ? collect_events(nwm_thread, region, counts, *room) : 0;
  if (seconds != NULL) *seconds = region != NULL ? (double)time / nwm_header->time_units_per_second : 0;
  if (calls != NULL) *calls = visits > INT_MAX ? INT_MAX : (int)visits;
}

void likwid_markerNextGroup(void) { numawise_marker_next_group(); }

int likwid_markerWriteFile(const char* path) {
  (void)path;
  return -ENOSYS;
}

int likwid_getProcessorId(void) { return sched_getcpu(); }

static int pin_task(pid_t task, int cpu) {
  if (cpu < 0 || cpu >= NUMAWISE_MARKER_MOST_CPUS) return 0;
  cpu_set_t mask[NUMAWISE_MARKER_MOST_CPUS / CPU_SETSIZE] = {0};
  CPU_SET_S((size_t)cpu, sizeof mask, mask);
  return sched_setaffinity(task, sizeof mask, mask) == 0;
}

int likwid_pinThread(int cpu) { return pin_task(0, cpu); }

int likwid_pinProcess(int cpu) { return pin_task(getpid(), cpu); }
