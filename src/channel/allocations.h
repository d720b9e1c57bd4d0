/* The allocations' section of the channel: the blocks of memory that the program gets and returns.
 *
 * All threads of all processes share one pool of records. A record goes from FREE to WRITING and READY in a
 * thread, and back to FREE in perfctr, which orders the records by their times. So a thread that is killed
 * while it writes holds up nobody. */
#ifndef NUMAWISE_CHANNEL_ALLOCATIONS_H
#define NUMAWISE_CHANNEL_ALLOCATIONS_H

#include <stdint.h>

enum { NUMAWISE_MEMORY_RECORDS = 2048, NUMAWISE_MEMORY_STACK_BYTES = 1952, NUMAWISE_SIZE_CLASSES = 64 };

enum NumawiseRecordState { RECORD_FREE, RECORD_WRITING, RECORD_READY };

/* What gives memory away has the time before the call, and what gets it the time after. So the records of one
 * address are in order, whichever threads made them. */
enum NumawiseMemoryChange {
  MEMORY_ALLOCATED,
  MEMORY_FREED,    /* Only of a block that has a record. It has no size. */
  MEMORY_RETURNED, /* The same, and the allocator gave its pages back to the kernel. */
  MEMORY_MAPPED,   /* Anonymous memory. */
  MEMORY_UNMAPPED, /* Also for a range that a mapping without a record has replaced. */
  MEMORY_REMAPPED,
  MEMORY_FORKING /* The process is about to fork. */
};

/* It is 2 KiB, so that none lies in two pages. */
struct NumawiseMemoryRecord {
  uint32_t change;
  int32_t pid;
  int32_t slot;        /* The thread's, or -1. */
  int32_t python_line; /* If not 0, `stack` holds the Python file and function, each ended by a 0. */
  int64_t time_ns;     /* On the monotonic clock. */
  uint64_t address;
  uint64_t size_bytes;
  /* Its size, and that of the blocks without a record which the thread has allocated since the last sample.
   */
  uint64_t stands_for_bytes;
  /* Where realloc or mremap has put it; otherwise 0. */
  uint64_t new_address;
  uint64_t new_size_bytes;
  /* The rest is for MEMORY_ALLOCATED and MEMORY_MAPPED, and is taken inside the recorder. */
  uint64_t instruction;
  uint64_t stack_pointer;
  uint64_t frame_pointer;
  uint64_t stack_bytes;
  uint64_t stack[NUMAWISE_MEMORY_STACK_BYTES / 8];
};

struct NumawiseAllocations {
  struct NumawiseMemoryRecord records[NUMAWISE_MEMORY_RECORDS];
  uint8_t states[NUMAWISE_MEMORY_RECORDS];
  uint32_t next_record; /* Goes on counting. */
  uint32_t is_read;     /* perfctr sets it at each look. A thread clears it when it has waited in vain. */
  uint64_t lost_records;
  /* Limits on the rate of records: when the next is due, for samples and for each power of two of sizes. */
  int64_t close_sample_due_ns;
  int64_t wide_sample_due_ns;
  int64_t class_due_ns[NUMAWISE_SIZE_CLASSES];
};

#define NUMAWISE_ALLOCATIONS_BYTES sizeof(struct NumawiseAllocations)

#endif
