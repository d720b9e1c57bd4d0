/* The shim's side of channel/counter_requests.h.
 *
 * Only threads that the shim starts can ask. So before a thread starts anything else, such as a process that
 * may have no shim, it gets counters that are inherited. From then on, it and its descendants ask for
 * nothing.
 */
#include "channel/counter_requests.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "channel/channel.h"
#include "shim/shim.h"

enum {
  /* perfctr needs longer to open a counter on every CPU than Linux needs to copy one. */
  MOST_UNPINNED_THREADS = 4,
  MOST_WAIT_S = 10,
};

static struct NumawiseCounterRequests* requests;
static atomic_uint next_slot;
static atomic_uint unpinned_threads;

static PER_THREAD bool has_inherited_counters;
/* A child of vfork finds its parent's here. */
static PER_THREAD pid_t own_id;

void set_up_counter_requests(const Settings* config) {
  Channel channel = {0};
  if (!config->is_commands_process || !nwc_find(&channel, NUMAWISE_PIN_COUNTER_FILE)) return;
  size_t size = 0;
  struct NumawiseCounterRequests* section = nwc_map_section(&channel, SECTION_COUNTERS, &size);
  if (section == NULL || size < sizeof *section || section->is_taken != 0) return;
  section->is_taken = 1;
  requests = section;
  own_id = getpid();
}

bool new_threads_ask_for_counters(void) { return requests != NULL && !has_inherited_counters; }

static uint32_t* take_free_slot(uint32_t request) {
  for (;; sched_yield()) {
    uint32_t* slot = &requests->slots[next_slot++ % NUMAWISE_REQUEST_SLOTS];
    uint32_t free = 0;
    if (__atomic_compare_exchange_n(slot, &free, request, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return slot;
  }
}

/* Safe in a signal handler, and not a cancellation point. If perfctr does not answer, the thread goes on
 * without counters, and perfctr reports the time that it missed. */
static void ask(enum NumawiseCounterRequest kind, pid_t thread) {
  const int saved = errno;
  uint32_t request = (uint32_t)kind << NUMAWISE_REQUEST_SHIFT | (uint32_t)thread;
  uint32_t* slot = take_free_slot(request);
  const struct timespec second = {1, 0};
  for (int waits = 0; waits < MOST_WAIT_S && __atomic_load_n(slot, __ATOMIC_SEQ_CST) == request;) {
    if (sigqueue(requests->launcher, SIGURG, (union sigval){.sival_int = NUMAWISE_COUNTER_CALL}) != 0) break;
    if (syscall(SYS_futex, slot, FUTEX_WAIT, request, &second, NULL, 0) != 0 && errno == ETIMEDOUT) ++waits;
  }
  __atomic_compare_exchange_n(slot, &request, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  errno = saved;
}

static pid_t callers_id(void) { return (pid_t)syscall(SYS_gettid); }

void pass_counters_on(void) {
  if (settings() == NULL || !new_threads_ask_for_counters()) return;
  ask(REQUEST_TO_PASS_ON, callers_id());
  /* In a child of vfork, the parent gets them too. Otherwise each further child would need a set of its own.
   */
  if (own_id != 0 && own_id != callers_id()) ask(REQUEST_TO_PASS_ON, own_id);
  has_inherited_counters = true;
}

bool will_thread_inherit_counters(bool is_pinned) {
  if (requests != NULL && !is_pinned && unpinned_threads++ >= MOST_UNPINNED_THREADS) pass_counters_on();
  return has_inherited_counters;
}

void get_counters_for_new_thread(bool has_inherited) {
  has_inherited_counters = has_inherited;
  if (!new_threads_ask_for_counters()) return;
  own_id = callers_id();
  ask(REQUEST_FOR_NEW_THREAD, own_id);
}

void get_counters_after_move(bool is_callers_move) {
  if (requests == NULL) return;
  /* The main thread has counters on all CPUs from the start. */
  if (!is_callers_move || !(has_inherited_counters || is_main_thread()))
    ask(REQUEST_AFTER_MOVE, callers_id());
}
