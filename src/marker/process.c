/* What a process's threads share: the markers' section in channel/layout.h, and the sockets' trackers.
 * A thread's tracker is made on first use, freed with the thread, and renewed in a forked child. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "channel/channel.h"
#include "marker/library.h"

/* Records of different threads must not share a cache line, or the pair of lines that prefetchers fetch. */
enum { RECORD_ALIGNMENT = 128 };
enum { MOST_SOCKETS = 1024 };

int numawise_marker_is_off;
Header* nwm_header;
_Thread_local Tracker* nwm_thread;
uint32_t nwm_next_group_calls;
bool nwm_counts_sockets;

static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static pthread_key_t thread_end;
static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;
static Tracker* sockets[MOST_SOCKETS];
static Channel channel;
static pthread_mutex_t chunk_lock = PTHREAD_MUTEX_INITIALIZER;
static char* chunk_rest;
static size_t chunk_rest_bytes;

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

/* It does not read the channel's header, so that it works with any version of perfctr. */
static bool map_header(void) {
  Header* first = nwc_find(&channel, NUMAWISE_MARKER_FILE) ? nwc_map_part(&channel, 0, sizeof *first) : NULL;
  if (first == NULL) return false;
  if (first->magic == NUMAWISE_MARKER_MAGIC && first->version == NUMAWISE_MARKER_VERSION) {
    nwm_header = nwc_map_part(&channel, 0, sizeof *first + first->counters * sizeof(Counter));
  } else if (first->magic == NUMAWISE_MARKER_MAGIC) {
    __atomic_fetch_add(&first->refusals, 1, __ATOMIC_RELAXED);
  }
  munmap(first, sizeof *first);
  return nwm_header != NULL;
}

static bool take_chunk(size_t least_bytes) {
  const size_t size = round_up(least_bytes, NUMAWISE_MARKER_CHUNK);
  const uint64_t offset = __atomic_fetch_add(&nwm_header->used_bytes, size, __ATOMIC_RELAXED);
  chunk_rest = offset + size <= nwm_header->size_bytes ? nwc_map_part(&channel, offset, size) : NULL;
  chunk_rest_bytes = chunk_rest != NULL ? size : 0;
  return chunk_rest != NULL;
}

Record* nwm_new_record(size_t counts, const char* name) {
  const size_t name_bytes = strlen(name);
  const size_t size = round_up(sizeof(Record) + counts * sizeof(Count) + name_bytes + 1, RECORD_ALIGNMENT);
  if (size > UINT32_MAX) return NULL;
  Record* record = NULL;
  pthread_mutex_lock(&chunk_lock);
  if (size <= chunk_rest_bytes || take_chunk(size)) {
    record = (Record*)chunk_rest;
    record->size_bytes = (uint32_t)size;
    chunk_rest += size;
    chunk_rest_bytes -= size;
  }
  pthread_mutex_unlock(&chunk_lock);
  if (record == NULL) return NULL;
  record->counts = (uint32_t)counts;
  record->name_bytes = (uint32_t)name_bytes;
  memcpy(counts_of(record) + counts, name, name_bytes + 1);
  return record;
}

void nwm_lock_sockets(void) { pthread_mutex_lock(&socket_lock); }
void nwm_unlock_sockets(void) { pthread_mutex_unlock(&socket_lock); }

static void end_thread(void* tracker) {
  nwm_thread = NULL;
  nwm_free_tracker(tracker);
}

static void lock_before_fork(void) {
  nwm_lock_sockets();
  pthread_mutex_lock(&chunk_lock);
}

static void unlock_after_fork(void) {
  pthread_mutex_unlock(&chunk_lock);
  nwm_unlock_sockets();
}

static void after_fork_in_child(void) {
  chunk_rest_bytes = 0; /* The parent goes on filling that chunk. */
  if (nwm_thread != NULL) nwm_inherit_tracker(nwm_thread);
  for (size_t socket = 0; socket < MOST_SOCKETS; ++socket) {
    if (sockets[socket] != NULL) nwm_inherit_tracker(sockets[socket]);
  }
  unlock_after_fork();
}

static void attach(void) {
  if (!map_header() || pthread_key_create(&thread_end, end_thread) != 0 ||
      pthread_atfork(lock_before_fork, unlock_after_fork, after_fork_in_child) != 0) {
    if (nwm_header != NULL) count_up(&nwm_header->lost_calls);
    __atomic_store_n(&numawise_marker_is_off, 1, __ATOMIC_RELAXED);
    return;
  }
  for (size_t i = 0; i < nwm_header->counters; ++i)
    nwm_counts_sockets |= planned_counters()[i].socket != NUMAWISE_MARKER_OF_THREAD;
}

Tracker* nwm_set_up_thread(void) {
  if (__atomic_load_n(&numawise_marker_is_off, __ATOMIC_RELAXED)) return NULL;
  const int saved_errno = errno;
  pthread_once(&attach_once, attach);
  if (!numawise_marker_is_off) nwm_thread = nwm_new_tracker(NUMAWISE_MARKER_OF_THREAD);
  if (nwm_thread != NULL) pthread_setspecific(thread_end, nwm_thread);
  errno = saved_errno;
  return nwm_thread;
}

Tracker* nwm_socket_tracker(int cpu) {
  const int socket = cpu >= 0 && cpu < NUMAWISE_MARKER_MOST_CPUS ? nwm_header->socket_of_cpu[cpu] : -1;
  if (socket < 0 || socket >= MOST_SOCKETS) return NULL;
  if (sockets[socket] == NULL) sockets[socket] = nwm_new_tracker(socket);
  return sockets[socket];
}
