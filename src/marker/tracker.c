/* A thread's or socket's regions by name, and their records. Nothing here changes errno. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "marker/library.h"

static uint64_t new_owner(void) { return __atomic_add_fetch(&nwm_header->owners, 1, __ATOMIC_RELAXED); }

/* Enough for any turn. */
static size_t most_counts(int socket) {
  size_t count = 0;
  for (size_t i = 0; i < nwm_header->counters; ++i) count += planned_counters()[i].socket == socket;
  return count;
}

static void* lost_call(void) {
  count_up(&nwm_header->lost_calls);
  return NULL;
}

Tracker* nwm_new_tracker(int socket) {
  Tracker* tracker = calloc(1, sizeof(Tracker) + most_counts(socket) * sizeof(Count));
  if (tracker == NULL) return lost_call();
  tracker->owner = new_owner();
  tracker->socket = socket;
  tracker->at_stop = (Count*)(tracker + 1);
  return tracker;
}

static void forget_records(Region* region) {
  while (region->records != NULL) {
    RecordLink* next = region->records->next;
    free(region->records);
    region->records = next;
  }
  region->record = NULL;
}

void nwm_free_tracker(Tracker* tracker) {
  for (size_t i = 0; i < tracker->capacity; ++i) {
    if (tracker->table[i] != NULL) forget_records(tracker->table[i]);
    free(tracker->table[i]);
  }
  free(tracker->table);
  nwm_close_set(&tracker->set, true);
  free(tracker);
}

void nwm_inherit_tracker(Tracker* tracker) {
  for (size_t i = 0; i < tracker->capacity; ++i) {
    Region* region = tracker->table[i];
    if (region == NULL) continue;
    forget_records(region);
    region->inherited_depth += region->depth;
    region->depth = 0;
    region->socket = NULL;
  }
  nwm_close_set(&tracker->set, false);
  tracker->has_set = false;
  tracker->open_regions = 0;
  tracker->owner = new_owner();
}

static size_t hash_of(const char* name) {
  uint64_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + (unsigned char)*name;
  return (size_t)(hash * 0x9e3779b97f4a7c15U >> 32U);
}

/* The entry that holds the name, or the empty one where it belongs. */
static Region** entry_for(Region** table, size_t capacity, const char* name, size_t hash) {
  for (size_t i = hash;; ++i) {
    Region** entry = &table[i & (capacity - 1)];
    if (*entry == NULL || ((*entry)->hash == hash && strcmp((*entry)->name, name) == 0)) return entry;
  }
}

static bool grow_table(Tracker* tracker) {
  const size_t capacity = tracker->capacity == 0 ? 16 : 2 * tracker->capacity;
  Region** table = calloc(capacity, sizeof(Region*));
  if (table == NULL) return false;
  for (size_t i = 0; i < tracker->capacity; ++i) {
    Region* region = tracker->table[i];
    if (region != NULL) *entry_for(table, capacity, region->name, region->hash) = region;
  }
  free(tracker->table);
  tracker->table = table;
  tracker->capacity = capacity;
  return true;
}

static Region* add_region(Tracker* tracker, const char* name, size_t hash) {
  if (tracker->regions == NUMAWISE_MARKER_MOST_REGIONS) {
    count_up(&nwm_header->excess_calls);
    return NULL;
  }
  if (2 * tracker->regions >= tracker->capacity && !grow_table(tracker)) return lost_call();
  const size_t counts = most_counts(tracker->socket);
  const size_t name_bytes = strlen(name) + 1;
  Region* region = calloc(1, sizeof(Region) + counts * sizeof(Count) + name_bytes);
  if (region == NULL) return lost_call();
  region->hash = hash;
  region->name = memcpy(region->at_start + counts, name, name_bytes);
  ++tracker->regions;
  return *entry_for(tracker->table, tracker->capacity, name, hash) = region;
}

Region* nwm_find_region(Tracker* tracker, const char* name) {
  const size_t hash = hash_of(name);
  tracker->latest = tracker->capacity == 0 ? NULL : *entry_for(tracker->table, tracker->capacity, name, hash);
  if (tracker->latest != NULL) return tracker->latest;
  const int saved_errno = errno;
  tracker->latest = add_region(tracker, name, hash);
  errno = saved_errno;
  return tracker->latest;
}

bool nwm_enter_turn(Tracker* tracker, uint32_t turn) {
  if (tracker->has_set && (tracker->turn == turn || tracker->open_regions > 0)) return true;
  const int saved_errno = errno;
  nwm_close_set(&tracker->set, true);
  tracker->turn = turn;
  tracker->has_set = nwm_open_set(&tracker->set, turn, tracker->socket);
  errno = saved_errno;
  return tracker->has_set || lost_call() != NULL;
}

void nwm_renew_counters(Tracker* tracker) {
  for (size_t i = 0; i < tracker->capacity; ++i) {
    Region* region = tracker->table[i];
    if (region == NULL || region->depth == 0) continue;
    for (size_t count = 0; count < tracker->set.size; ++count) region->at_start[count].error = EBADF;
  }
  nwm_reopen_set(&tracker->set);
}

static Record* add_record(const Tracker* tracker, Region* region, int cpu) {
  RecordLink* link = malloc(sizeof(RecordLink));
  Record* record = link != NULL ? nwm_new_record(tracker->set.size, region->name) : NULL;
  if (record == NULL) {
    free(link);
    return lost_call();
  }
  record->owner = tracker->owner;
  record->turn = tracker->turn;
  record->socket = tracker->socket;
  record->cpu = cpu;
  for (size_t i = 0; i < tracker->set.size; ++i) counts_of(record)[i].error = tracker->set.slots[i].error;
  __atomic_store_n(&record->is_complete, 1, __ATOMIC_RELEASE);
  *link = (RecordLink){record, region->records};
  region->records = link;
  return record;
}

bool nwm_choose_record(Tracker* tracker, Region* region, int cpu) {
  for (const RecordLink* link = region->records; link != NULL; link = link->next) {
    region->record = link->record;
    if (region->record->cpu == cpu && region->record->turn == tracker->turn) return true;
  }
  const int saved_errno = errno;
  region->record = add_record(tracker, region, cpu);
  errno = saved_errno;
  return region->record != NULL;
}
