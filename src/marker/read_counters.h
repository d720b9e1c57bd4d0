/* Reads a set of counters. All of it is inline: a system call empties the CPU's predictor of returns, so each
 * function around the call would add a misprediction. */
#ifndef NUMAWISE_MARKER_READ_COUNTERS_H
#define NUMAWISE_MARKER_READ_COUNTERS_H

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "marker/library.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Unlike libc's functions, it neither sets errno nor lets a thread be cancelled. */
ALWAYS_INLINE long call_directly(long call, int descriptor, uintptr_t second, size_t third) {
#if defined(__x86_64__)
  long result = call;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)descriptor), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return result;
#else
  register long result __asm__("x0") = descriptor;
  register uintptr_t x1 __asm__("x1") = second;
  register size_t x2 __asm__("x2") = third;
  register long number __asm__("x8") = call;
  __asm__ volatile("svc #0" : "+r"(result) : "r"(x1), "r"(x2), "r"(number) : "memory");
  return result;
#endif
}

/* The program may close a counter and open a file of its own under that number, which we must not read. So
 * each counter is tagged, by F_SETSIG with a signal that no program would choose, and the tag is checked
 * before each read. The signal is never sent, since O_ASYNC is off. F_GETSIG is the cheapest call that tells
 * open files apart, and involves no driver. fstat() would not do: all counters share an inode with eventfd
 * and epoll. */
enum { OWN_DESCRIPTORS_TAG = SIGSTOP };

/* It may still be another counter of ours, which has been given a number that the program closed. */
ALWAYS_INLINE bool is_markers_descriptor(int descriptor) {
  return call_directly(SYS_fcntl, descriptor, F_GETSIG, 0) == OWN_DESCRIPTORS_TAG;
}

/* In both, `slots` starts at a group's leader, and `counts` at its count. False if there are no counts. */
ALWAYS_INLINE bool read_group_by_call(const Slot* slots, Count* counts) {
  struct {
    uint64_t size, enabled_ns, running_ns;
    struct {
      uint64_t value, id;
    } members[NUMAWISE_MARKER_MOST_IN_GROUP];
  } group;
  group.members[0].id = 0;
  const size_t size = (3 + 2 * slots->members) * sizeof(uint64_t);
  const bool is_read = is_markers_descriptor(slots->descriptor) &&
                       call_directly(SYS_read, slots->descriptor, (uintptr_t)&group, size) == (long)size &&
                       group.members[0].id == slots->id;
  for (size_t i = 0, member = 0; member < slots->members; ++i) {
    if (slots[i].descriptor < 0) continue;
    counts[i] = is_read ? (Count){group.members[member].value, group.enabled_ns, group.running_ns, 0}
                        : (Count){.error = EBADF};
    ++member;
  }
  return is_read;
}

static inline bool read_group_in_user_space(const Slot* slots, Count* counts) {
  for (size_t i = 0, member = 0; member < slots->members; ++i) {
    if (slots[i].descriptor < 0) continue;
    if (slots[i].page == NULL || !nwm_read_in_user_space(slots[i].page, &counts[i])) return false;
    ++member;
  }
  return true;
}

/* False if the program has closed a group's descriptor. */
ALWAYS_INLINE bool read_counters(const CounterSet* set, Count* counts) {
  bool is_whole = true;
  for (size_t i = 0; i < set->size; ++i) {
    const Slot* slot = &set->slots[i];
    if (slot->members == 0 || (slot->page != NULL && read_group_in_user_space(slot, counts + i))) continue;
    is_whole &= read_group_by_call(slot, counts + i);
  }
  return is_whole;
}

#endif
