/* The counters' section of the channel: threads ask perfctr for counters, where they inherit none.
 *
 * A thread writes a request into a free slot, sends perfctr SIGURG with sigqueue(), and waits on the slot as
 * on a futex. perfctr opens the counters, and then frees the slot. */
#ifndef NUMAWISE_CHANNEL_COUNTER_REQUESTS_H
#define NUMAWISE_CHANNEL_COUNTER_REQUESTS_H

#include <stdint.h>

#define NUMAWISE_PIN_COUNTER_FILE "NUMAWISE_PIN_COUNTER_FILE"

enum NumawiseCounterRequest {
  REQUEST_FOR_NEW_THREAD = 1, /* Counters on the CPUs that the thread may use. */
  REQUEST_AFTER_MOVE,         /* The thread has changed its own affinity, or another thread's. */
  REQUEST_TO_PASS_ON          /* Counters on all CPUs, which the thread's descendants inherit. */
};

enum {
  NUMAWISE_REQUEST_SLOTS = 256,
  /* A slot is 0, or holds a request above a thread's id. Linux has no id of more than 22 bits. */
  NUMAWISE_REQUEST_SHIFT = 24,
  NUMAWISE_COUNTER_CALL = 2 /* The value of the signal. */
};

struct NumawiseCounterRequests {
  int32_t launcher; /* Its process id. */
  /* Set by the command's first program, which is the only one to ask. All later ones inherit counters. */
  uint32_t is_taken;
  uint32_t slots[NUMAWISE_REQUEST_SLOTS];
};

#endif
