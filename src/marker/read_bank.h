/* Reading a bank's counters. It is inline down to the system call: the kernel leaves the CPU's predictor of
 * returns empty, so each function around the call would add a misprediction. */
#ifndef NUMAWISE_MARKER_READ_BANK_H
#define NUMAWISE_MARKER_READ_BANK_H

#include <errno.h>
#include <sys/syscall.h>

#include "marker/library.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Unlike read(), it neither sets errno nor lets a thread be cancelled. */
ALWAYS_INLINE long read_directly(int descriptor, void* buffer, size_t size) {
#if defined(__x86_64__)
  long result = SYS_read;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)descriptor), "S"(buffer), "d"(size)
                   : "rcx", "r11", "memory");
  return result;
#else
  register long result __asm__("x0") = descriptor;
  register void* second __asm__("x1") = buffer;
  register size_t third __asm__("x2") = size;
  register long number __asm__("x8") = SYS_read;
  __asm__ volatile("svc #0" : "+r"(result) : "r"(second), "r"(third), "r"(number) : "memory");
  return result;
#endif
}

/* In both, `slots` starts at a group's leader, and `counts` at its count. */
ALWAYS_INLINE void read_group_by_call(const Slot* slots, Count* counts) {
  struct {
    uint64_t members, enabled_ns, running_ns, values[NUMAWISE_MARKER_MOST_IN_GROUP];
  } group;
  group.members = 0;
  const size_t size = (3 + slots->members) * sizeof(uint64_t);
  const bool is_read =
      read_directly(slots->descriptor, &group, size) == (long)size && group.members == slots->members;
  for (size_t i = 0, member = 0; member < slots->members; ++i) {
    if (slots[i].descriptor < 0) continue;
    counts[i] = is_read ? (Count){group.values[member], group.enabled_ns, group.running_ns, 0}
                        : (Count){.error = EBADF};
    ++member;
  }
}

static inline bool read_group_in_user_space(const Slot* slots, Count* counts) {
  for (size_t i = 0, member = 0; member < slots->members; ++i) {
    if (slots[i].descriptor < 0) continue;
    if (slots[i].page == NULL || !nwm_read_in_user_space(slots[i].page, &counts[i])) return false;
    ++member;
  }
  return true;
}

ALWAYS_INLINE void read_bank(const Bank* bank, Count* counts) {
  for (size_t i = 0; i < bank->size; ++i) {
    const Slot* slot = &bank->slots[i];
    if (slot->members == 0 || (slot->page != NULL && read_group_in_user_space(slot, counts + i))) continue;
    read_group_by_call(slot, counts + i);
  }
}

#endif
