/* The shim's side of the threads' section in channel/layout.h. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "channel/channel.h"
#include "shim/shim.h"

enum {
  OWN_CAPACITY = 4096,
  /* Out of the way of programs that count on low numbers, yet inside the kernel's first table. */
  LOWEST_DESCRIPTOR = 60,
  WORTH_OBSERVING_NS = 10 * 1000 * 1000,
  MOST_WAIT_S = 10,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Channel channel;
static bool has_launcher;
static bool is_mapping_tried;
static struct NumawiseThreadsHeader* header;
static size_t capacity;

/* ThreadSanitizer's clock_gettime() would crash in a thread that has not reached its start routine. */
static int64_t now_ns(clockid_t clock) {
  struct timespec time = {0};
  syscall(SYS_clock_gettime, clock, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void set_up_records(void) { has_launcher = nwc_find(&channel, NUMAWISE_PIN_THREAD_FILE); }

/* The descriptor stays open for pin --status and is never used again, so the program is free to close it. */
static void* map_own_file(size_t* size_bytes) {
  const size_t size = *size_bytes = sizeof *header + OWN_CAPACITY * sizeof(ThreadRecord);
  const struct NumawiseChannelHeader end = {.sections[SECTION_THREADS] = {0, size},
                                            .magic = NUMAWISE_CHANNEL_MAGIC};
  struct rlimit limit; /* Going past it would raise SIGXFSZ. */
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size + sizeof end) return NULL;
  const int saved = errno;
  const int file = memfd_create(NUMAWISE_CHANNEL_NAME, MFD_CLOEXEC);
  void* memory = MAP_FAILED;
  /* Bare calls, since libc's would act on a cancellation. */
  if (file >= 0 && syscall(SYS_pwrite64, file, &end, sizeof end, size) == sizeof end)
    memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) fcntl(file, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
  if (file >= 0) syscall(SYS_close, file);
  errno = saved;
  return memory == MAP_FAILED ? NULL : memory;
}

static bool map_records(void) {
  pthread_mutex_lock(&lock);
  if (!is_mapping_tried) {
    size_t size = 0;
    header = has_launcher ? nwc_map_section(&channel, SECTION_THREADS, &size) : map_own_file(&size);
    capacity = size > sizeof *header ? (size - sizeof *header) / sizeof(ThreadRecord) : 0;
    is_mapping_tried = true;
  }
  pthread_mutex_unlock(&lock);
  return header != NULL;
}

void reset_records_after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (!has_launcher || header == NULL) is_mapping_tried = false;
}

ThreadRecord* new_thread_record(ThreadRecord* ended) {
  if (!map_records()) return NULL;
  if (ended != NULL && !has_launcher) return ended; /* Only a launcher cares about past threads. */
  const uint32_t index = __atomic_fetch_add(&header->used_records, 1, __ATOMIC_RELAXED);
  return index < capacity ? (ThreadRecord*)(header + 1) + index : NULL;
}

void record_plan(ThreadRecord* record, Role role, int intended_cpu, const char* module) {
  if (record == NULL) return;
  *record = (ThreadRecord){.pid = getpid(), .role = (int32_t)role, .intended_cpu = intended_cpu};
  memccpy(record->module, module, '\0', sizeof record->module - 1);
}

void record_start(ThreadRecord* record) {
  if (record == NULL) return;
  record->started_ns = now_ns(CLOCK_MONOTONIC);
  __atomic_store_n(&record->tid, (int32_t)syscall(SYS_gettid), __ATOMIC_RELEASE);
}

static uint32_t record_ranges(ThreadRecord* record, const Mask* mask) {
  uint32_t count = 0;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof *mask, mask->sets); left > 0; ++cpu) {
    if (!mask_has(mask, cpu)) continue;
    if (cpu == 0 || !mask_has(mask, cpu - 1)) {
      if (count == NUMAWISE_MOST_CPU_RANGES) return 0;
      record->ranges[count++][0] = (uint16_t)cpu;
    }
    record->ranges[count - 1][1] = (uint16_t)cpu;
    --left;
  }
  return count;
}

void record_end(ThreadRecord* record) {
  if (record == NULL) return;
  if (!has_launcher) {
    record->tid = 0;
    return;
  }
  Mask mask;
  if (read_mask(0, &mask)) record->range_count = record_ranges(record, &mask);
  record->cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  __atomic_store_n(&record->ended_ns, now_ns(CLOCK_MONOTONIC), __ATOMIC_RELEASE);
}

/* Lets the launcher look at this process before it exits. The many small commands of a script are not held
 * up. */
__attribute__((destructor)) static void wait_for_last_look(void) {
  if (settings() == NULL || !has_launcher || !map_records()) return;
  const pid_t launcher = header->launcher;
  const bool matters =
      has_created_threads() || getppid() == launcher || now_ns(CLOCK_PROCESS_CPUTIME_ID) > WORTH_OBSERVING_NS;
  if (launcher <= 0 || !matters) return;
  /* Record the main thread's mask now, since libomp is about to reset it. In a full section, that would count
   * as a thread without a record. */
  if (is_main_thread() && __atomic_load_n(&header->used_records, __ATOMIC_RELAXED) < capacity) {
    ThreadRecord* record = new_thread_record(NULL);
    record_plan(record, ROLE_MAIN, INTENDED_WHOLE_LIST, "");
    record_start(record);
    record_end(record);
  }
  const uint32_t request = __atomic_add_fetch(&header->exit_requests, 1, __ATOMIC_SEQ_CST);
  const struct timespec second = {1, 0};
  for (int waits = 0; waits < MOST_WAIT_S; ++waits) {
    const uint32_t answered = __atomic_load_n(&header->answered_requests, __ATOMIC_SEQ_CST);
    if (answered >= request || sigqueue(launcher, SIGURG, (union sigval){0}) != 0) return;
    syscall(SYS_futex, &header->answered_requests, FUTEX_WAIT, answered, &second, NULL, 0);
  }
}
