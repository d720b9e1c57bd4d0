/* Chooses the blocks that get a record, since one costs perfctr some microseconds.
 *
 * Large blocks are listed, each power of two of sizes up to its own rate. The others are sampled: all of them
 * while they are few, and then one for every so many bytes, which stands for those before it. */
#include "recorder/alloc.h"

enum {
  LEAST_LISTED_BYTES = 16 << 10,
  /* From here on, no block is skipped by the countdown. */
  ALWAYS_CONSIDERED_BYTES = 256 << 10,
  ALWAYS_LISTED_BYTES = 64 << 20,
  LISTED_IN_BURST = 4096,
  /* Both bursts together fit in the pool, so no thread waits for perfctr because of them. */
  CLOSE_SAMPLES_IN_BURST = 512,
  WIDE_SAMPLES_IN_BURST = 512,
  WIDE_GAP_BYTES = 128 << 10,
  LONGEST_INTERVAL_NS = 1000 * 1000,
  SHORTEST_INTERVAL_NS = 20 * 1000,
  /* With more living blocks than this, each widens the gap between samples, which bounds their number. */
  FEW_BLOCKS = 2048,
  GAP_BYTES_FOR_BLOCK = 16
};

struct Sampling {
  uint64_t step_bytes;    /* The mean of the countdown. */
  uint64_t counted_bytes; /* What it began with. */
  uint64_t skipped_bytes; /* Since the last sample, without the present countdown. */
  uint64_t random;
};

/* The blocks of one power of two of sizes that have been refused since the last was listed. */
struct Refusals {
  uint64_t bytes;
  uint32_t looks_at_clock;
  uint32_t blocks_until_look;
};

PER_THREAD struct Countdown countdown;
static PER_THREAD struct Refusals refusals[8]; /* From ALWAYS_CONSIDERED_BYTES to ALWAYS_LISTED_BYTES. */
static PER_THREAD struct Sampling sampling;

/* Threads that race here get one record too many, which does no harm. */
static bool take_turn(int64_t* due_ns, int64_t interval_ns, int64_t burst) {
  const int64_t now = now_ns();
  const int64_t due = __atomic_load_n(due_ns, __ATOMIC_RELAXED);
  if (due > now) return false;
  const int64_t earliest = now - burst * interval_ns;
  __atomic_store_n(due_ns, (due > earliest && due != 0 ? due : earliest) + interval_ns, __ATOMIC_RELAXED);
  return true;
}

/* Larger blocks take longer to fill, so more records of them are affordable. */
bool may_list(struct NumawiseAllocations* log, size_t size_bytes) {
  if (size_bytes >= ALWAYS_LISTED_BYTES) return true;
  const int64_t interval_ns = LONGEST_INTERVAL_NS / (int64_t)(1 + size_bytes / (ALWAYS_CONSIDERED_BYTES / 4));
  return take_turn(&log->class_due_ns[__builtin_clzl(size_bytes | 1U)],
                   interval_ns > SHORTEST_INTERVAL_NS ? interval_ns : SHORTEST_INTERVAL_NS, LISTED_IN_BURST);
}

/* At random, so that a loop's pattern of sizes cannot hide a line. */
static void restart_countdown(void) {
  sampling.random = sampling.random * 6364136223846793005U + 1442695040888963407U;
  sampling.counted_bytes = sampling.step_bytes / 2 + (sampling.random >> 33U) % (sampling.step_bytes + 1);
  countdown.bytes = (int64_t)sampling.counted_bytes;
}

/* Samples that lie far apart have their own limit, so that a heap which is built in a moment gets enough. */
static bool may_sample(struct NumawiseAllocations* log) {
  return sampling.skipped_bytes >= WIDE_GAP_BYTES
             ? take_turn(&log->wide_sample_due_ns, 2 * (int64_t)LONGEST_INTERVAL_NS, WIDE_SAMPLES_IN_BURST)
             : take_turn(&log->close_sample_due_ns, 4 * (int64_t)LONGEST_INTERVAL_NS, CLOSE_SAMPLES_IN_BURST);
}

/* For the block with which the countdown has run out. Returns the bytes that it stands for, or 0. */
static size_t take_sample(struct NumawiseAllocations* log, size_t size_bytes) {
  sampling.skipped_bytes += sampling.counted_bytes - (uint64_t)countdown.bytes;
  const size_t living = remembered_blocks();
  const size_t gap_bytes = living > FEW_BLOCKS ? (living - FEW_BLOCKS) * GAP_BYTES_FOR_BLOCK : 0;
  size_t stands_for_bytes = 0;
  if (sampling.skipped_bytes >= gap_bytes && may_sample(log)) {
    stands_for_bytes = sampling.skipped_bytes;
    sampling.skipped_bytes = 0;
    sampling.step_bytes /= 2;
    countdown.least_listed_bytes = LEAST_LISTED_BYTES;
  } else if (sampling.step_bytes < ALWAYS_CONSIDERED_BYTES || sampling.step_bytes < 64 * size_bytes) {
    sampling.step_bytes = 2 * sampling.step_bytes + 256;
  }
  restart_countdown();
  return stands_for_bytes;
}

/* A large block stands only for others of its size. A loop that gets one and hardly uses it would spend its
 * time reading the clock, so each refusal lets more pass unseen. */
static size_t choose_large_block(struct NumawiseAllocations* log, size_t size_bytes) {
  enum { MOST_UNSEEN = 64 };
  if (size_bytes >= ALWAYS_LISTED_BYTES) return size_bytes;
  struct Refusals* refused = &refusals[__builtin_clzl(ALWAYS_CONSIDERED_BYTES) - __builtin_clzl(size_bytes)];
  const size_t bytes = refused->bytes += size_bytes;
  if (refused->blocks_until_look > 0) {
    --refused->blocks_until_look;
  } else if (may_list(log, size_bytes)) {
    *refused = (struct Refusals){0};
    return bytes;
  } else {
    refused->blocks_until_look = refused->looks_at_clock;
    if (refused->looks_at_clock < MOST_UNSEEN) ++refused->looks_at_clock;
  }
  return 0;
}

/* The bytes that the block's record stands for, or 0 if it gets none. */
static size_t choose_block(struct NumawiseAllocations* log, size_t size_bytes) {
  if (size_bytes >= ALWAYS_CONSIDERED_BYTES) return choose_large_block(log, size_bytes);
  if (size_bytes >= countdown.least_listed_bytes) { /* It has not been counted. */
    if (countdown.least_listed_bytes == 0) countdown.least_listed_bytes = LEAST_LISTED_BYTES;
    if (size_bytes >= LEAST_LISTED_BYTES) {
      if (may_list(log, size_bytes)) return size_bytes;
      countdown.least_listed_bytes = size_bytes + 1;
    }
    countdown.bytes -= (int64_t)size_bytes;
  }
  return countdown.bytes < 0 ? take_sample(log, size_bytes) : 0;
}

void* note_allocation(void* block, size_t size_bytes, const void* caller, bool is_calloc) {
  /* Another library's constructor may come before ours. Small blocks may be the C library's, under a lock. */
  if (is_log_awaited() && size_bytes >= ALWAYS_CONSIDERED_BYTES) open_allocation_log();
  struct NumawiseAllocations* log = allocation_log();
  if (log == NULL && !is_log_awaited() && !is_recording())
    countdown = (struct Countdown){ALWAYS_LISTED_BYTES, INT64_MAX};
  if (log == NULL || block == NULL) return block;
  const size_t stands_for_bytes = choose_block(log, size_bytes);
  if (stands_for_bytes == 0 || size_bytes == 0) return block;
  /* Without a record of its end, a block lasts until another takes its place. */
  if (!remember_block(block, size_bytes) && size_bytes < ALWAYS_CONSIDERED_BYTES) return block;
  log_change(&(struct MemoryChange){.change = MEMORY_ALLOCATED,
                                    .time_ns = now_ns(),
                                    .address = (uintptr_t)block,
                                    .size_bytes = size_bytes,
                                    .stands_for_bytes = stands_for_bytes,
                                    .caller = caller,
                                    .is_calloc = is_calloc});
  return block;
}
