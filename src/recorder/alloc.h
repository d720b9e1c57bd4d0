/* What the wrappers of allocators share. Most calls only pass the two inline tests here, and jump on. */
#ifndef NUMAWISE_RECORDER_ALLOC_H
#define NUMAWISE_RECORDER_ALLOC_H

#include <sys/types.h>

#include "channel/allocations.h"
#include "recorder/recorder.h"

/* Lets the compiler reach another file's variable without a table. */
#define WITHIN_RECORDER __attribute__((visibility("hidden")))
/* Keeps a rare path out of its wrapper, which then needs no stack frame. */
#define RARE_PATH __attribute__((noinline, cold))
#define CALLER __builtin_return_address(0)

/* --- alloc_malloc.c --- */

struct NextAllocator {
  void* (*malloc)(size_t);
  void (*free)(void*);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  int (*posix_memalign)(void**, size_t, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  void* (*memalign)(size_t, size_t);
  void* (*valloc)(size_t);
  void* (*pvalloc)(size_t);
  void* (*mmap)(void*, size_t, int, int, int, off_t);
  int (*munmap)(void*, size_t);
  void* (*mremap)(void*, size_t, size_t, int, ...);
};

/* The functions that ours replace. NULL while the search for them is itself allocating. */
const struct NextAllocator* next_allocator(void);

/* --- alloc_choice.c: which blocks get a record --- */

struct Countdown {
  size_t least_listed_bytes; /* 0 until the thread's first allocation. */
  int64_t bytes;             /* Until the next sample. */
};
extern WITHIN_RECORDER PER_THREAD struct Countdown countdown;

/* If not, call note_allocation() with the block. */
static inline bool is_skipped(size_t size_bytes) {
  return __builtin_expect(
      size_bytes < countdown.least_listed_bytes && (countdown.bytes -= (int64_t)size_bytes) >= 0, 1);
}

/* Returns the block, which may be NULL. */
void* note_allocation(void* block, size_t size_bytes, const void* caller, bool is_calloc);
/* Whether the limit on records for this size allows one now. */
bool may_list(struct NumawiseAllocations* log, size_t size_bytes);

/* --- alloc_blocks.c: the living blocks that have a record --- */

enum { BLOCK_FILTER_SIZE = 1 << 20 };
extern WITHIN_RECORDER uint8_t block_filter[BLOCK_FILTER_SIZE];

/* Neighbours in the heap are neighbours here, so the filter takes little of the cache. */
static inline uint8_t* filter_of(const void* block) {
  return &block_filter[((uintptr_t)block >> 4U) % BLOCK_FILTER_SIZE];
}

/* If so, put begin_release() and end_release() around the call that frees it. */
static inline bool may_have_record(const void* block) {
  return __builtin_expect(__atomic_load_n(filter_of(block), __ATOMIC_RELAXED) != 0, 0);
}

struct Release {
  uintptr_t entry; /* 0 if the block has no record. */
  int64_t time_ns;
};

/* False if there is no room. */
bool remember_block(const void* block, size_t size_bytes);
size_t remembered_blocks(void);
struct Release begin_release(const void* block);
void end_release(struct Release release, const void* new_block);
/* For a realloc that has failed. */
void cancel_release(struct Release release);

/* --- alloc_log.c --- */

/* NULL if nothing is recorded, and inside our own calls. */
struct NumawiseAllocations* allocation_log(void);
/* Whether it is too early to say that nothing is recorded. */
bool is_log_awaited(void);
void open_allocation_log(void);

struct MemoryChange {
  enum NumawiseMemoryChange change;
  int64_t time_ns;
  uintptr_t address;
  size_t size_bytes;
  size_t stands_for_bytes;
  uintptr_t new_address;
  size_t new_size_bytes;
  const void* caller;
  bool is_calloc;
};

/* It may wait for perfctr to make room. */
void log_change(const struct MemoryChange* change);

/* --- alloc_python.c --- */

struct PythonPlace {
  int line;
  size_t text_bytes;
  char text[512]; /* The file and the function, each ended by a 0. */
};

/* True if the caller is NumPy, and the interpreter has told where it is. */
bool find_python_place(const void* caller, bool is_calloc, struct PythonPlace* place);

#endif
