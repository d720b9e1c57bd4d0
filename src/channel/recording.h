/* The recording section of the channel: the threads that the recorder has announced to perfctr --analyze.
 *
 * Each living thread has a slot. Its number also indexes the thread's data in the sections for waits and for
 * allocations. A slot goes from FREE to CLAIMED and ANNOUNCED in the thread, to WATCHED in perfctr, to ENDED
 * in the thread, and back to FREE in perfctr. */
#ifndef NUMAWISE_CHANNEL_RECORDING_H
#define NUMAWISE_CHANNEL_RECORDING_H

#include <stdint.h>

/* Names the channel, for all three of the recorder's sections. */
#define NUMAWISE_RECORD_FILE "NUMAWISE_RECORD_FILE"

enum {
  NUMAWISE_THREAD_SLOTS = 4096,
  /* Enough for the general registers of x86-64 and aarch64, by their DWARF numbers. */
  NUMAWISE_REGISTERS = 32,
  NUMAWISE_TIMER_STACK_BYTES = 3808,
  NUMAWISE_TIMER_SAMPLES = 16,
  /* The value of the SIGURG with which the recorder asks perfctr to look at the slots. */
  NUMAWISE_RECORDER_CALL = 1
};

enum NumawiseSlotState { SLOT_FREE, SLOT_CLAIMED, SLOT_ANNOUNCED, SLOT_WATCHED, SLOT_ENDED };

/* How a thread came to be. */
enum NumawiseOrigin { ORIGIN_CREATED, ORIGIN_EXEC, ORIGIN_FORK };

struct NumawiseThreadSlot {
  uint32_t state;
  uint32_t origin;
  int32_t pid;
  int32_t tid;
  int32_t parent; /* The process that has forked this one. */
  uint32_t is_held;
  uint64_t start_routine;
  uint64_t stack_address; /* Any address in its stack. */
  int64_t started_ns;     /* On the monotonic clock. */
  int64_t ended_ns;
  int64_t first_cpu_ns; /* Its CPU time at those two moments. */
  int64_t last_cpu_ns;
  /* The thread sets it before its process exits, and waits until perfctr has had a last look and cleared it.
   */
  uint32_t is_exiting;
  /* Timer samples that the thread has written, that perfctr has read, and that found no room. */
  uint32_t written_samples;
  uint32_t read_samples;
  uint32_t lost_samples;
};

struct NumawiseTimerSample {
  int64_t time_ns;
  int64_t cpu_ns; /* The thread's CPU time since its previous sample. */
  uint64_t instruction;
  uint64_t registers[NUMAWISE_REGISTERS];
  int32_t cpu;
  uint32_t stack_bytes;
  unsigned char stack[NUMAWISE_TIMER_STACK_BYTES]; /* From the stack pointer upwards. */
};

/* If timer_period_ns is set, NUMAWISE_TIMER_SAMPLES samples for each slot follow it. */
struct NumawiseRecording {
  int32_t launcher;       /* Its process id; 0 once it has stopped looking. */
  uint32_t holds_threads; /* A new thread waits until it is WATCHED. Cleared while threads come too fast. */
  uint32_t used_slots;    /* No slot from this one on has ever been claimed. */
  uint32_t slotless_threads; /* Those that found all slots taken. */
  int64_t timer_period_ns;   /* Of CPU time. 0 if perfctr takes the samples itself, with perf events. */
  struct NumawiseThreadSlot slots[NUMAWISE_THREAD_SLOTS];
};

#endif
