/* The set of living blocks that have a record, so that only their ends are logged. It has no lock, which a
 * fork could leave taken. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/alloc.h"

enum {
  BUCKET_BITS = 14,
  ENTRIES_IN_BUCKET = 8,
  /* An entry is a block's address, with this bit if the allocator may give the block's pages back. */
  IS_LARGE = 1,
  LARGE_BYTES = 128 << 10,
  LARGEST_PAGE_BYTES = 64 << 10
};

/* Counts the entries by filter_of(). A count that has reached its limit stays there. */
uint8_t block_filter[BLOCK_FILTER_SIZE];
static uintptr_t buckets[1 << BUCKET_BITS][ENTRIES_IN_BUCKET];
static size_t living_blocks;

static uintptr_t* bucket_of(const void* block) {
  return buckets[((uintptr_t)block * 0x9e3779b97f4a7c15U) >> (64U - BUCKET_BITS)];
}

static const void* block_of(uintptr_t entry) {
  return (const void*)(entry & ~(uintptr_t)IS_LARGE); /* NOLINT(performance-no-int-to-ptr) */
}

static void count_block(const void* block, int change) {
  uint8_t* count = filter_of(block);
  uint8_t seen = __atomic_load_n(count, __ATOMIC_RELAXED);
  while (seen != UINT8_MAX && !__atomic_compare_exchange_n(count, &seen, (uint8_t)(seen + change), false,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  __atomic_add_fetch(&living_blocks, (size_t)change, __ATOMIC_RELAXED);
}

static bool add_entry(uintptr_t entry) {
  uintptr_t* bucket = bucket_of(block_of(entry));
  for (int i = 0; i < ENTRIES_IN_BUCKET; ++i) {
    uintptr_t seen = 0;
    if (__atomic_compare_exchange_n(&bucket[i], &seen, entry, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      count_block(block_of(entry), 1);
      return true;
    }
    if (seen == entry) return true; /* It was freed by a function that we do not replace. */
  }
  return false;
}

bool remember_block(const void* block, size_t size_bytes) {
  return add_entry((uintptr_t)block | (size_bytes >= LARGE_BYTES ? IS_LARGE : 0));
}

size_t remembered_blocks(void) { return __atomic_load_n(&living_blocks, __ATOMIC_RELAXED); }

struct Release begin_release(const void* block) {
  if (block == NULL || !may_have_record(block)) return (struct Release){0};
  uintptr_t* bucket = bucket_of(block);
  for (int i = 0; i < ENTRIES_IN_BUCKET; ++i) {
    const uintptr_t entry = __atomic_load_n(&bucket[i], __ATOMIC_RELAXED);
    if (block_of(entry) != block) continue;
    __atomic_store_n(&bucket[i], 0, __ATOMIC_RELAXED);
    count_block(block, -1);
    return (struct Release){entry, now_ns()};
  }
  return (struct Release){0};
}

void cancel_release(struct Release release) {
  if (release.entry != 0) add_entry(release.entry);
}

/* Pages that the allocator keeps stay where they are for the next block, and cause no more faults. */
static bool has_lost_pages(uintptr_t address) {
  const int saved = errno;
  unsigned char state = 0;
  const uintptr_t inner_page = (address / LARGEST_PAGE_BYTES + 1) * LARGEST_PAGE_BYTES;
  const bool is_gone = syscall(SYS_mincore, inner_page, 1UL, &state) != 0 || (state & 1U) == 0;
  errno = saved;
  return is_gone;
}

void end_release(struct Release release, const void* new_block) {
  if (release.entry == 0 || allocation_log() == NULL) return;
  const void* block = block_of(release.entry);
  const bool is_returned =
      (release.entry & IS_LARGE) != 0 && new_block != block && has_lost_pages((uintptr_t)block);
  log_change(&(struct MemoryChange){.change = is_returned ? MEMORY_RETURNED : MEMORY_FREED,
                                    .time_ns = release.time_ns,
                                    .address = (uintptr_t)block,
                                    .new_address = (uintptr_t)new_block});
}
