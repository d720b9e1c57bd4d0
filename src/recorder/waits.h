/* The recorder's side of channel/waits.h. All functions are for the calling thread. */
#ifndef NUMAWISE_RECORDER_WAITS_H
#define NUMAWISE_RECORDER_WAITS_H

#include "channel/waits.h"
#include "recorder/recorder.h"

/* In a wrapper: who has called it. Taking the frame's address makes the compiler save the caller's there. */
#define CALLER                                                                                       \
  ((struct NumawiseCaller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                           *(uintptr_t*)__builtin_frame_address(0)})

/* Before the thread is announced, and when it goes on afterwards. */
void clear_waits(int slot);
void start_wait_clocks(void);
/* NULL if the thread is not recorded. */
struct NumawiseWaits* own_waits(void);

static inline bool is_waiting(const struct NumawiseWaits* waits) {
  return waits->clocks.activity >= ACTIVITY_TEAM;
}

/* Whatever is written to `clocks` goes between these two. */
static inline void begin_update(struct NumawiseWaits* waits) {
  __atomic_store_n(&waits->sequence, waits->sequence | 1U, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void end_update(struct NumawiseWaits* waits) {
  __atomic_store_n(&waits->sequence, (waits->sequence | 1U) + 1, __ATOMIC_RELEASE);
}

/* Returns the time at which it did so. */
int64_t change_activity(struct NumawiseWaits* waits, enum NumawiseActivity activity);
/* 1 + its index, or 0 if there is no room. */
uint32_t find_site(struct NumawiseWaits* waits, enum NumawiseSiteKind kind, uint64_t address);

typedef struct {
  struct NumawiseWaits* waits; /* NULL if it is not timed, as when it is inside another. */
  enum NumawiseActivity activity_before;
} Wait;

Wait begin_wait(enum NumawiseActivity activity);
Wait begin_wait_at(enum NumawiseActivity activity, enum NumawiseSiteKind kind, struct NumawiseCaller caller);
void end_wait(const Wait* wait);

/* Declares a wait that ends with its block, also if the thread is cancelled. */
#define WAIT_IN_THIS_BLOCK const Wait this_wait __attribute__((cleanup(end_wait), unused))

#endif
