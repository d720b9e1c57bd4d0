/* The program's side of the file in protocol.h. It is opened anew for each chunk, since programs close
 * descriptors that they do not know. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "marker/library.h"

/* Records of different threads must not share a line, or the pair that prefetchers fetch. */
enum { RECORD_ALIGNMENT = 128 };

Header* nwm_header;

static char* file_path;
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;
static char* chunk_rest;
static size_t chunk_rest_bytes;

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

/* Populated, so that the page faults of the library's own records fall into no region. */
static void* map_part(size_t offset, size_t size) {
  const int file = open(file_path, O_RDWR | O_CLOEXEC);
  if (file < 0) return NULL;
  void* part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, (off_t)offset);
  close(file);
  return part == MAP_FAILED ? NULL : part;
}

bool nwm_attach(void) {
  const char* path = secure_getenv(NUMAWISE_MARKER_FILE);
  file_path = path != NULL ? strdup(path) : NULL;
  if (file_path == NULL) return false;
  /* A process that outlives perfctr finds the path gone, or leading to a stranger's file. */
  Header first;
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  const bool is_ours =
      pread(file, &first, sizeof first, 0) == sizeof first && first.magic == NUMAWISE_MARKER_MAGIC;
  close(file);
  if (!is_ours) return false;
  const bool is_understood = first.version == NUMAWISE_MARKER_VERSION;
  Header* header = map_part(0, sizeof first + (is_understood ? first.counters * sizeof(Counter) : 0));
  if (header != NULL && !is_understood) __atomic_fetch_add(&header->refusals, 1, __ATOMIC_RELAXED);
  if (is_understood) nwm_header = header;
  return nwm_header != NULL;
}

static bool take_chunk(size_t least_bytes) {
  const size_t size = round_up(least_bytes, NUMAWISE_MARKER_CHUNK);
  const uint64_t offset = __atomic_fetch_add(&nwm_header->used_bytes, size, __ATOMIC_RELAXED);
  chunk_rest = offset + size <= nwm_header->size_bytes ? map_part(offset, size) : NULL;
  chunk_rest_bytes = chunk_rest != NULL ? size : 0;
  return chunk_rest != NULL;
}

Record* nwm_new_record(size_t counts, const char* name) {
  const size_t name_bytes = strlen(name);
  const size_t size = round_up(sizeof(Record) + counts * sizeof(Count) + name_bytes + 1, RECORD_ALIGNMENT);
  if (size > UINT32_MAX) return NULL;
  Record* record = NULL;
  nwm_lock_file();
  if (size <= chunk_rest_bytes || take_chunk(size)) {
    record = (Record*)chunk_rest;
    record->size_bytes = (uint32_t)size;
    chunk_rest += size;
    chunk_rest_bytes -= size;
  }
  nwm_unlock_file(false);
  if (record == NULL) return NULL;
  record->counts = (uint32_t)counts;
  record->name_bytes = (uint32_t)name_bytes;
  memcpy(counts_of(record) + counts, name, name_bytes + 1);
  return record;
}

void nwm_lock_file(void) { pthread_mutex_lock(&file_lock); }

void nwm_unlock_file(bool in_new_process) {
  if (in_new_process) chunk_rest_bytes = 0; /* The parent goes on filling that chunk. */
  pthread_mutex_unlock(&file_lock);
}
