/* The recorder's side of channel/allocations.h. */
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/alloc.h"

enum { RECORDS_BETWEEN_CALLS = NUMAWISE_MEMORY_RECORDS / 4, PAUSE_NS = 100 * 1000, MOST_PAUSES = 10000 };

static struct NumawiseAllocations* section;
static bool has_looked_for_section;
static PER_THREAD bool is_logging;

struct NumawiseAllocations* allocation_log(void) {
  return section != NULL && !is_logging && is_recording() ? section : NULL;
}

bool is_log_awaited(void) { return !has_looked_for_section; }

static void log_fork(void) {
  if (allocation_log() != NULL)
    log_change(&(struct MemoryChange){.change = MEMORY_FORKING, .time_ns = now_ns()});
}

__attribute__((constructor)) void open_allocation_log(void) {
  if (has_looked_for_section || is_logging || environ == NULL) return;
  const int saved = errno;
  is_logging = true;
  start_recording();
  size_t size_bytes = 0;
  struct NumawiseAllocations* log = is_recording() ? map_section(SECTION_ALLOCATIONS, &size_bytes) : NULL;
  if (log != NULL && size_bytes >= sizeof *log && pthread_atfork(log_fork, NULL, NULL) == 0) section = log;
  has_looked_for_section = true;
  is_logging = false;
  errno = saved;
}

/* The index of a record that is now WRITING, or -1. The pause is no point of cancellation, as malloc has
 * none.
 */
static int claim_record(void) {
  const struct timespec pause = {0, PAUSE_NS};
  for (int pauses = 0, tries = 0; pauses < MOST_PAUSES && tries < NUMAWISE_MEMORY_RECORDS; ++tries) {
    const uint32_t number = __atomic_fetch_add(&section->next_record, 1, __ATOMIC_RELAXED);
    const int index = (int)(number % NUMAWISE_MEMORY_RECORDS);
    uint8_t* state = &section->states[index];
    if ((number + 1) % RECORDS_BETWEEN_CALLS == 0) call_launcher();
    for (; __atomic_load_n(state, __ATOMIC_RELAXED) == RECORD_READY && pauses < MOST_PAUSES; ++pauses) {
      if (__atomic_load_n(&section->is_read, __ATOMIC_RELAXED) == 0 || (pauses == 0 && !call_launcher()))
        return -1;
      syscall(SYS_nanosleep, &pause, NULL);
    }
    uint8_t expected = RECORD_FREE;
    if (__atomic_compare_exchange_n(state, &expected, RECORD_WRITING, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
      return index;
  }
  __atomic_store_n(&section->is_read, 0, __ATOMIC_RELAXED);
  return -1;
}

/* Not by memcpy, which a sanitizer would stop at the first gap between two variables. */
static void copy_words(uint64_t* to, const volatile uint64_t* from, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof *to; ++i) to[i] = from[i];
}

/* A coroutine's stack may end with any page, so the kernel copies what is in the next one. */
__attribute__((noinline)) static void copy_own_stack(struct NumawiseMemoryRecord* record) {
  enum { SMALLEST_PAGE = 4096 };
  uint64_t instruction = 0;
  uint64_t frame = 0;
  char* top = NULL;
#if defined(__x86_64__)
  __asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
                   : "=a"(frame), "=c"(top), "=d"(instruction));
#else
  __asm__ volatile("mov %0, x29; mov %1, sp; adr %2, ." : "=r"(frame), "=r"(top), "=r"(instruction));
#endif
  const size_t in_page = SMALLEST_PAGE - (uintptr_t)top % SMALLEST_PAGE;
  size_t bytes = in_page < sizeof record->stack ? in_page : sizeof record->stack;
  copy_words(record->stack, (const uint64_t*)top, bytes);
  if (bytes < sizeof record->stack) {
    const struct iovec from = {top + bytes, sizeof record->stack - bytes};
    const struct iovec to = {(char*)record->stack + bytes, from.iov_len};
    if (syscall(SYS_process_vm_readv, record->pid, &to, 1UL, &from, 1UL, 0UL) > 0) bytes += from.iov_len;
  }
  record->instruction = instruction;
  record->stack_pointer = (uintptr_t)top;
  record->frame_pointer = frame;
  record->stack_bytes = bytes;
}

/* A function of its own, so that the text takes no room in the copy of the stack. */
__attribute__((noinline)) static bool copy_python_place(const struct MemoryChange* change,
                                                        struct NumawiseMemoryRecord* record) {
  struct PythonPlace place;
  if (change->caller == NULL || !find_python_place(change->caller, change->is_calloc, &place)) return false;
  for (size_t i = 0; i < place.text_bytes; ++i) ((char*)record->stack)[i] = place.text[i];
  record->stack_bytes = place.text_bytes;
  record->python_line = place.line;
  return true;
}

void log_change(const struct MemoryChange* change) {
  const int saved = errno;
  is_logging = true;
  const int index = claim_record();
  if (index >= 0) {
    struct NumawiseMemoryRecord* record = &section->records[index];
    record->change = change->change;
    record->pid = getpid();
    record->slot = own_slot;
    record->python_line = 0;
    record->time_ns = change->time_ns;
    record->address = change->address;
    record->size_bytes = change->size_bytes;
    record->stands_for_bytes = change->stands_for_bytes;
    record->new_address = change->new_address;
    record->new_size_bytes = change->new_size_bytes;
    const bool has_place = change->change == MEMORY_ALLOCATED || change->change == MEMORY_MAPPED;
    if (has_place && !copy_python_place(change, record)) copy_own_stack(record);
    __atomic_store_n(&section->states[index], RECORD_READY, __ATOMIC_RELEASE);
  } else {
    __atomic_add_fetch(&section->lost_records, 1, __ATOMIC_RELAXED);
  }
  is_logging = false;
  errno = saved;
}
