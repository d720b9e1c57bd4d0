/* The program's side of the file in protocol.h. It is opened anew for each chunk, since programs close
 * descriptors that they do not know. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "marker/library.h"

/* Records of different threads must not share a line, or the pair that prefetchers fetch. */
enum { RECORD_ALIGNMENT = 128 };

Header* nwm_header;

static char* file_path;
static ino_t file_inode;
static size_t file_bytes;
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;
static char* chunk_rest;
static size_t chunk_rest_bytes;

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

/* A process that outlives perfctr, or has process ids of its own, finds the path gone, or leading to another
 * file. Merely to open and close one of the program's would release its locks on it. */
static int open_shared_file(void) {
  static const char expected[] = "/memfd:" NUMAWISE_MARKER_FILE_NAME " (deleted)";
  char link[sizeof expected + 1] = {0};
  if (readlink(file_path, link, sizeof link - 1) < 0 || strcmp(link, expected) != 0) return -1;
  const int file = open(file_path, O_RDWR | O_CLOEXEC);
  struct stat status;
  if (file < 0) return -1;
  if (fstat(file, &status) == 0 && (nwm_header == NULL || status.st_ino == file_inode)) {
    file_inode = status.st_ino;
    file_bytes = (size_t)status.st_size;
    return file;
  }
  close(file);
  return -1;
}

/* Populated, so that the page faults of the library's own records fall into no region. */
static void* map_part(size_t offset, size_t size) {
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation); /* open() and close() would act on one. */
  void* part = MAP_FAILED;
  const int file = open_shared_file();
  if (file >= 0 && offset + size <= file_bytes)
    part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, (off_t)offset);
  if (file >= 0) close(file);
  pthread_setcancelstate(cancellation, &cancellation);
  return part == MAP_FAILED ? NULL : part;
}

bool nwm_attach(void) {
  const char* path = secure_getenv(NUMAWISE_MARKER_FILE);
  file_path = path != NULL ? strdup(path) : NULL;
  Header* first = file_path != NULL ? map_part(0, sizeof *first) : NULL;
  if (first == NULL) return false;
  if (first->magic == NUMAWISE_MARKER_MAGIC && first->version == NUMAWISE_MARKER_VERSION) {
    nwm_header = map_part(0, sizeof *first + first->counters * sizeof(Counter));
  } else if (first->magic == NUMAWISE_MARKER_MAGIC) {
    __atomic_fetch_add(&first->refusals, 1, __ATOMIC_RELAXED);
  }
  munmap(first, sizeof *first);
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
