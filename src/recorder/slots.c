/* The recorder's side of channel/recording.h: it announces threads, and lets perfctr look at them. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "channel/channel.h"
#include "recorder/recorder.h"
#include "recorder/timer.h"
#include "recorder/waits.h"

enum { WORTH_A_LAST_LOOK_NS = 10 * 1000 * 1000, MOST_WAIT_S = 5 };

PER_THREAD int own_slot = NO_SLOT;

static Channel channel;
static struct NumawiseRecording* recording;
static size_t recording_bytes;
static pid_t own_process;
/* Not by its name, which a sanitizer intercepts and cannot serve in a thread that it has not yet set up. */
static int (*read_clock)(clockid_t, struct timespec*);

/* AddressSanitizer's shared runtime would refuse to start behind this library. */
INTERPOSED const char* default_asan_options(void) __asm__("__asan_default_options");
const char* default_asan_options(void) { return NUMAWISE_ASAN_OPTION; }

void* next_function(const char* name, const char* version) {
  void* function = version != NULL ? dlvsym(RTLD_NEXT, name, version) : NULL;
  return function != NULL ? function : dlsym(RTLD_NEXT, name);
}

int64_t clock_ns(clockid_t clock) {
  struct timespec time = {0};
  if (read_clock != NULL) {
    read_clock(clock, &time);
  } else {
    syscall(SYS_clock_gettime, clock, &time);
  }
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

void* map_section(enum NumawiseSection section, size_t* size_bytes) {
  return nwc_find(&channel, NUMAWISE_RECORD_FILE) ? nwc_map_section(&channel, section, size_bytes) : NULL;
}

bool call_launcher(void) {
  const pid_t launcher = recording != NULL ? __atomic_load_n(&recording->launcher, __ATOMIC_ACQUIRE) : 0;
  const int saved = errno;
  const bool is_there =
      launcher > 0 && sigqueue(launcher, SIGURG, (union sigval){.sival_int = NUMAWISE_RECORDER_CALL}) == 0;
  errno = saved;
  return is_there;
}

/* Calls perfctr, and waits until that has changed the word. The time limit is for a perfctr that has been
 * stopped. */
static void wait_for_launcher(uint32_t* word, uint32_t value) {
  const struct timespec second = {1, 0};
  const int64_t deadline = now_ns() + (int64_t)MOST_WAIT_S * 1000000000;
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value && now_ns() < deadline && call_launcher())
    syscall(SYS_futex, word, FUTEX_WAIT, value, &second, NULL, 0);
}

static int claim_slot(void) {
  for (uint32_t index = 0; index < NUMAWISE_THREAD_SLOTS; ++index) {
    uint32_t* state = &recording->slots[index].state;
    uint32_t expected = SLOT_FREE;
    if (__atomic_load_n(state, __ATOMIC_RELAXED) != SLOT_FREE ||
        !__atomic_compare_exchange_n(state, &expected, SLOT_CLAIMED, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
      continue;
    uint32_t used = __atomic_load_n(&recording->used_slots, __ATOMIC_RELAXED);
    while (used <= index && !__atomic_compare_exchange_n(&recording->used_slots, &used, index + 1, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return (int)index;
  }
  __atomic_add_fetch(&recording->slotless_threads, 1, __ATOMIC_RELAXED);
  return NO_SLOT;
}

bool is_recording(void) {
  return recording != NULL && __atomic_load_n(&recording->launcher, __ATOMIC_RELAXED) > 0;
}

void announce_thread(enum NumawiseOrigin origin, const void* start_routine) {
  const int index = is_recording() ? claim_slot() : NO_SLOT;
  if (index == NO_SLOT) return;
  const int saved = errno;
  struct NumawiseThreadSlot* slot = &recording->slots[index];
  const bool is_held = __atomic_load_n(&recording->holds_threads, __ATOMIC_RELAXED) != 0;
  *slot = (struct NumawiseThreadSlot){.state = SLOT_CLAIMED,
                                      .origin = origin,
                                      .pid = own_process,
                                      .tid = (int32_t)syscall(SYS_gettid),
                                      .parent = origin == ORIGIN_FORK ? getppid() : 0,
                                      .is_held = is_held,
                                      .start_routine = (uintptr_t)start_routine,
                                      .stack_address = (uintptr_t)__builtin_frame_address(0),
                                      .started_ns = now_ns(),
                                      .first_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID)};
  clear_waits(index);
  __atomic_store_n(&slot->state, SLOT_ANNOUNCED, __ATOMIC_RELEASE);
  if (is_held) wait_for_launcher(&slot->state, SLOT_ANNOUNCED);
  own_slot = index;
  start_wait_clocks();
  watch_for_end_of_thread();
  start_timer(recording, recording_bytes);
  errno = saved;
}

void announce_end_of_thread(void) {
  if (own_slot == NO_SLOT) return;
  const int saved = errno;
  struct NumawiseThreadSlot* slot = &recording->slots[own_slot];
  stop_timer();
  own_slot = NO_SLOT;
  slot->last_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  slot->ended_ns = now_ns();
  __atomic_store_n(&slot->state, SLOT_ENDED, __ATOMIC_RELEASE);
  errno = saved;
}

static void announce_child_of_fork(void) {
  own_slot = NO_SLOT;
  own_process = getpid();
  announce_thread(ORIGIN_FORK, NULL);
}

__attribute__((constructor)) void start_recording(void) {
  static bool has_started;
  /* Until the C library has started, there is no environment. */
  if (has_started || environ == NULL) return;
  has_started = true;
  const int saved = errno;
  struct NumawiseRecording* section = map_section(SECTION_RECORDING, &recording_bytes);
  if (section != NULL && recording_bytes >= sizeof *section) {
    read_clock = next_function("clock_gettime", NULL);
    recording = section;
    own_process = getpid();
    pthread_atfork(NULL, NULL, announce_child_of_fork);
    announce_thread(ORIGIN_EXEC, NULL);
  }
  errno = saved;
}

/* The many small commands of a script are not held up. */
__attribute__((destructor)) static void wait_for_last_look(void) {
  if (own_slot == NO_SLOT || own_process != getpid() ||
      clock_ns(CLOCK_PROCESS_CPUTIME_ID) < WORTH_A_LAST_LOOK_NS)
    return;
  uint32_t* is_exiting = &recording->slots[own_slot].is_exiting;
  __atomic_store_n(is_exiting, 1, __ATOMIC_RELEASE);
  wait_for_launcher(is_exiting, 1);
}
