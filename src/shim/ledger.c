#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "shim/shim.h"

enum {
  OWN_CAPACITY = 4096,
  /* Out of the way of programs that count on low numbers, yet inside the kernel's first table. */
  LOWEST_DESCRIPTOR = 60,
  WORTH_OBSERVING_NS = 10 * 1000 * 1000,
  PATIENCE_S = 10,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool was_sought;
static bool is_observers;
static struct NumawiseLedger* ledger;
static size_t capacity;

/* ThreadSanitizer's clock_gettime() would crash in a thread that has not reached its start routine. */
static int64_t now_ns(clockid_t clock) {
  struct timespec time = {0};
  syscall(SYS_clock_gettime, clock, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool map(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0 || (size_t)status.st_size < sizeof *ledger) return false;
  void* memory = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) return false;
  ledger = memory;
  capacity = ((size_t)status.st_size - sizeof *ledger) / sizeof(LedgerEntry);
  return true;
}

static void open_observers(const char* path) {
  /* The observer may have gone, and its pid may be another program's by now. */
  char link[sizeof NUMAWISE_LEDGER_LINK + 1] = {0};
  if (readlink(path, link, sizeof link - 1) < 0 || strcmp(link, NUMAWISE_LEDGER_LINK) != 0) return;
  const int descriptor = open(path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return;
  is_observers = map(descriptor);
  close(descriptor);
}

/* The descriptor stays open for pin --status and is never used again, so the program is free to close it. */
static void create_own(void) {
  const size_t size = sizeof *ledger + OWN_CAPACITY * sizeof(LedgerEntry);
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) return; /* It would raise SIGXFSZ. */
  const int descriptor = memfd_create(NUMAWISE_LEDGER_NAME, MFD_CLOEXEC);
  if (descriptor < 0) return;
  if (ftruncate(descriptor, (off_t)size) == 0 && map(descriptor)) {
    fcntl(descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
  }
  close(descriptor);
}

static bool find_ledger(const Settings* config) {
  const int saved = errno;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation); /* open() and close() would act on one. */
  pthread_mutex_lock(&lock);
  if (!was_sought && *config->ledger_path != '\0') open_observers(config->ledger_path);
  if (!was_sought && *config->ledger_path == '\0') create_own();
  was_sought = true;
  pthread_mutex_unlock(&lock);
  pthread_setcancelstate(cancellation, &cancellation);
  errno = saved;
  return ledger != NULL;
}

void reset_ledger_after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (is_observers) return;
  was_sought = false;
  ledger = NULL;
}

LedgerEntry* new_ledger_entry(const Settings* config, LedgerEntry* ended) {
  if (!find_ledger(config)) return NULL;
  if (ended != NULL && !is_observers) return ended; /* Only an observer cares about past threads. */
  const uint32_t index = __atomic_fetch_add(&ledger->used, 1, __ATOMIC_RELAXED);
  return index < capacity ? (LedgerEntry*)(ledger + 1) + index : NULL;
}

void describe_in_ledger(LedgerEntry* entry, Role role, int intended_cpu, const char* module) {
  if (entry == NULL) return;
  *entry = (LedgerEntry){.pid = getpid(), .role = (int32_t)role, .intended_cpu = intended_cpu};
  memccpy(entry->module, module, '\0', sizeof entry->module - 1);
}

void record_start(LedgerEntry* entry) {
  if (entry == NULL) return;
  entry->started_ns = now_ns(CLOCK_MONOTONIC);
  __atomic_store_n(&entry->tid, (int32_t)syscall(SYS_gettid), __ATOMIC_RELEASE);
}

static uint32_t record_ranges(LedgerEntry* entry, const Mask* mask) {
  uint32_t count = 0;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof *mask, mask->sets); left > 0; ++cpu) {
    if (!mask_has(mask, cpu)) continue;
    if (cpu == 0 || !mask_has(mask, cpu - 1)) {
      if (count == LEDGER_RANGES) return 0;
      entry->ranges[count++][0] = (uint16_t)cpu;
    }
    entry->ranges[count - 1][1] = (uint16_t)cpu;
    --left;
  }
  return count;
}

void record_end(LedgerEntry* entry) {
  if (entry == NULL) return;
  if (!is_observers) {
    entry->tid = 0;
    return;
  }
  Mask mask;
  if (read_mask(0, &mask)) entry->range_count = record_ranges(entry, &mask);
  entry->cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  __atomic_store_n(&entry->ended_ns, now_ns(CLOCK_MONOTONIC), __ATOMIC_RELEASE);
}

/* The many small commands of a script are not held up for this. */
__attribute__((destructor)) static void let_observer_look(void) {
  const Settings* config = settings();
  if (config == NULL || *config->ledger_path == '\0' || !find_ledger(config)) return;
  const pid_t observer = ledger->observer;
  const bool matters =
      has_created_threads() || getppid() == observer || now_ns(CLOCK_PROCESS_CPUTIME_ID) > WORTH_OBSERVING_NS;
  if (observer <= 0 || !matters) return;
  /* libomp is about to give it back the mask that it started with. Past the end it would count as lost. */
  if (is_main_thread() && __atomic_load_n(&ledger->used, __ATOMIC_RELAXED) < capacity) {
    LedgerEntry* entry = new_ledger_entry(config, NULL);
    describe_in_ledger(entry, ROLE_MAIN, INTENDED_WHOLE_LIST, "");
    record_start(entry);
    record_end(entry);
  }
  const uint32_t ticket = __atomic_add_fetch(&ledger->tickets, 1, __ATOMIC_SEQ_CST);
  const struct timespec second = {1, 0};
  for (int waits = 0; waits < PATIENCE_S; ++waits) {
    const uint32_t served = __atomic_load_n(&ledger->served, __ATOMIC_SEQ_CST);
    if (served >= ticket || sigqueue(observer, SIGURG, (union sigval){0}) != 0) return;
    syscall(SYS_futex, &ledger->served, FUTEX_WAIT, served, &second, NULL, 0);
  }
}
