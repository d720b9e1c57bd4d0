/* Reading a hardware counter without a system call, by the protocol in linux/perf_event.h. */
#include "marker/library.h"

#if defined(__x86_64__)

static bool read_register(uint32_t number, uint64_t* value) {
  *value = __builtin_ia32_rdpmc((int)number);
  return true;
}

#elif defined(__aarch64__)

/* The register's number is part of the instruction. */
#define READ(number, name) \
  case number: __asm__ volatile("mrs %0, " name : "=r"(*value) : : "memory"); return true;
#define EVENT(number) READ(number, "pmevcntr" #number "_el0")
#define FIVE(a, b, c, d, e) EVENT(a) EVENT(b) EVENT(c) EVENT(d) EVENT(e)

static bool read_register(uint32_t number, uint64_t* value) {
  switch (number) {
    FIVE(0, 1, 2, 3, 4)
    FIVE(5, 6, 7, 8, 9)
    FIVE(10, 11, 12, 13, 14)
    FIVE(15, 16, 17, 18, 19)
    FIVE(20, 21, 22, 23, 24)
    FIVE(25, 26, 27, 28, 29)
    EVENT(30)
    READ(31, "pmccntr_el0")
    default: return false;
  }
}

#endif

bool nwm_read_in_user_space(const struct perf_event_mmap_page* shared_page, Count* count) {
  const volatile struct perf_event_mmap_page* page = shared_page;
  uint32_t sequence = 0;
  do {
    sequence = page->lock;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const uint32_t index = page->index;
    const unsigned width = page->pmc_width;
    count->enabled_ns = page->time_enabled;
    count->running_ns = page->time_running;
    /* The page's times are those of the last context switch. That will do only while no scaling is needed. */
    if (!page->cap_user_rdpmc || index == 0 || width == 0 || width > 64 ||
        count->enabled_ns != count->running_ns)
      return false;
    uint64_t raw = 0;
    if (!read_register(index - 1, &raw)) return false;
    count->value = (uint64_t)page->offset + (uint64_t)((int64_t)(raw << (64 - width)) >> (64 - width));
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  } while (page->lock != sequence);
  count->error = 0;
  return true;
}
