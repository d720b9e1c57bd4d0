/* Replaces malloc and its relatives. Fortran's allocate and the standard libraries' new come here too. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "recorder/alloc.h"

static void first_free(void* block);

/* is_skipped() is false until these have been found, so only free needs something to start with. */
static struct NextAllocator next = {.free = first_free};

#define FIND_NEXT(name) (next.name = next_function(#name, NULL))

/* The first call comes before there is a second thread, since creating one allocates. */
const struct NextAllocator* next_allocator(void) {
  static enum { NOT_SOUGHT, SEEKING, FOUND } state;
  if (state != NOT_SOUGHT) return state == FOUND ? &next : NULL;
  state = SEEKING;
  FIND_NEXT(malloc);
  FIND_NEXT(free);
  FIND_NEXT(calloc);
  FIND_NEXT(realloc);
  FIND_NEXT(posix_memalign);
  FIND_NEXT(aligned_alloc);
  FIND_NEXT(memalign);
  FIND_NEXT(valloc);
  FIND_NEXT(pvalloc);
  FIND_NEXT(mmap);
  FIND_NEXT(munmap);
  FIND_NEXT(mremap);
  state = FOUND;
  return &next;
}

static void first_free(void* block) {
  if (next_allocator() != NULL) next.free(block);
}

/* Defines a wrapper and its rare path. Before glibc 2.34 dlsym calls calloc, and can do without the block. */
#define LIST(...) __VA_ARGS__
#define ALLOCATOR(name, parameters, arguments, size_bytes, is_calloc)                           \
  RARE_PATH static void* noted_##name(LIST parameters, const void* caller) {                    \
    if (next_allocator() == NULL) return NULL;                                                  \
    return note_allocation(next.name arguments, size_bytes, caller, is_calloc);                 \
  }                                                                                             \
  INTERPOSED void* name parameters {                                                            \
    return is_skipped(size_bytes) ? next.name arguments : noted_##name(LIST arguments, CALLER); \
  }

ALLOCATOR(malloc, (size_t size), (size), size, false)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size), true)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size, false)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size, false)
ALLOCATOR(valloc, (size_t size), (size), size, false)
ALLOCATOR(pvalloc, (size_t size), (size), size, false)

INTERPOSED int posix_memalign(void** block, size_t alignment, size_t size) {
  if (is_skipped(size)) return next.posix_memalign(block, alignment, size);
  if (next_allocator() == NULL) return ENOMEM;
  const int error = next.posix_memalign(block, alignment, size);
  if (error == 0) note_allocation(*block, size, CALLER, false);
  return error;
}

RARE_PATH static void noted_free(void* block) {
  const struct Release release = begin_release(block);
  next.free(block);
  end_release(release, NULL);
}

INTERPOSED void free(void* block) {
  if (may_have_record(block)) {
    noted_free(block);
  } else {
    next.free(block);
  }
}

INTERPOSED void* realloc(void* block, size_t size) {
  const bool is_new_skipped = is_skipped(size);
  if (is_new_skipped && !may_have_record(block)) return next.realloc(block, size);
  if (next_allocator() == NULL) return NULL;
  const struct Release release = begin_release(block);
  void* new_block = next.realloc(block, size);
  if (new_block == NULL && size != 0) {
    cancel_release(release);
  } else {
    end_release(release, new_block);
  }
  return is_new_skipped ? new_block : note_allocation(new_block, size, CALLER, false);
}
