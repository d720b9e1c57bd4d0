/* Replaces mmap, munmap and mremap. The C library's own calls, as from malloc, do not come here. */
#include <stdarg.h>
#include <sys/mman.h>

#include "recorder/alloc.h"

static void note_mapping(const void* start, size_t size_bytes, int flags) {
  struct NumawiseAllocations* log = allocation_log();
  if (log == NULL) return;
  const bool is_listed = (flags & MAP_ANONYMOUS) != 0 && may_list(log, size_bytes);
  log_change(&(struct MemoryChange){.change = is_listed ? MEMORY_MAPPED : MEMORY_UNMAPPED,
                                    .time_ns = now_ns(),
                                    .address = (uintptr_t)start,
                                    .size_bytes = size_bytes,
                                    .stands_for_bytes = size_bytes});
}

INTERPOSED void* mmap(void* wish, size_t size, int protection, int flags, int file, off_t offset) {
  const struct NextAllocator* next = next_allocator();
  if (next == NULL) return MAP_FAILED;
  void* start = next->mmap(wish, size, protection, flags, file, offset);
  if (start != MAP_FAILED) note_mapping(start, size, flags);
  return start;
}

INTERPOSED void* mmap64(void* wish, size_t size, int protection, int flags, int file, off64_t offset)
    __attribute__((alias("mmap")));

INTERPOSED int munmap(void* start, size_t size) {
  const struct NextAllocator* next = next_allocator();
  if (next == NULL) return -1;
  if (allocation_log() == NULL) return next->munmap(start, size);
  const struct MemoryChange change = {
      .change = MEMORY_UNMAPPED, .time_ns = now_ns(), .address = (uintptr_t)start, .size_bytes = size};
  const int result = next->munmap(start, size);
  if (result == 0) log_change(&change);
  return result;
}

INTERPOSED void* mremap(void* start, size_t size, size_t new_size, int flags, ...) {
  enum { KEEPS_OLD_MAPPING = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */
  va_list rest;
  va_start(rest, flags);
  void* wish = (flags & (MREMAP_FIXED | KEEPS_OLD_MAPPING)) != 0 ? va_arg(rest, void*) : NULL;
  va_end(rest);
  const struct NextAllocator* next = next_allocator();
  if (next == NULL) return MAP_FAILED;
  if (allocation_log() == NULL) return next->mremap(start, size, new_size, flags, wish);
  const int64_t time_ns = now_ns();
  void* new_start = next->mremap(start, size, new_size, flags, wish);
  if (new_start == MAP_FAILED) return MAP_FAILED;
  log_change(&(struct MemoryChange){.change = MEMORY_REMAPPED,
                                    .time_ns = time_ns,
                                    .address = (uintptr_t)start,
                                    .size_bytes = size,
                                    .new_address = (uintptr_t)new_start,
                                    .new_size_bytes = new_size});
  return new_start;
}
