/* Opens counters in the kernel groups that perfctr has planned. Their descriptors are in the program's table,
 * so the program may close any of them and use the number again. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "marker/read_counters.h"

/* Higher numbers would only make the kernel's table, and each fork, larger. */
enum { HIGHEST_FIRST_NUMBER = 256 };

/* close() would act on the thread's cancellation. */
static void close_directly(int descriptor) { syscall(SYS_close, descriptor); }

/* To the first free number from `least` on, if that is below `end`. Returns where the descriptor is then. */
static int move_descriptor(int descriptor, rlim_t least, rlim_t end) {
  if ((rlim_t)descriptor >= least) return descriptor;
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)least);
  if (copy < 0) return descriptor;
  const bool fits = (rlim_t)copy < end;
  close_directly(fits ? descriptor : copy);
  return fits ? copy : descriptor;
}

/* Threads times events soon reach the usual limit, and the program must still be able to open its files. */
static bool leaves_room(int descriptor, struct rlimit limit) {
  if ((rlim_t)descriptor < limit.rlim_cur / 2) return true;
  if (limit.rlim_cur == limit.rlim_max) return (rlim_t)descriptor < limit.rlim_cur - limit.rlim_cur / 4;
  limit.rlim_cur = limit.rlim_cur < limit.rlim_max / 2 ? 2 * limit.rlim_cur : limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* Gives the slot a counter that has just been opened, or closes that and notes why. */
static void adopt_descriptor(Slot* slot, int descriptor) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  /* Leave the low numbers to the program, and never take that of a standard stream which it has closed. */
  const rlim_t first = limit.rlim_cur / 4 < HIGHEST_FIRST_NUMBER ? limit.rlim_cur / 4 : HIGHEST_FIRST_NUMBER;
  descriptor = move_descriptor(descriptor, first, limit.rlim_cur / 2);
  descriptor = move_descriptor(descriptor, STDERR_FILENO + 1, limit.rlim_cur);
  *slot = (Slot){.descriptor = descriptor};
  if (descriptor <= STDERR_FILENO || !leaves_room(descriptor, limit)) {
    slot->error = EMFILE;
  } else if (fcntl(descriptor, F_SETSIG, OWN_DESCRIPTORS_TAG) != 0 ||
             ioctl(descriptor, PERF_EVENT_IOC_ID, &slot->id) != 0) {
    slot->error = errno;
  }
  if (slot->error == 0) return;
  close_directly(descriptor);
  slot->descriptor = -1;
}

/* Unless the program has closed it already. */
static void close_descriptor(const Slot* slot) {
  uint64_t id = 0;
  if (slot->descriptor >= 0 && is_markers_descriptor(slot->descriptor) &&
      ioctl(slot->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == slot->id)
    close_directly(slot->descriptor);
}

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static void open_slot(Slot* slot, const Counter* counter, const Slot* leader) {
  const bool counts_user = (counter->flags & NUMAWISE_COUNTS_USER) != 0;
  const bool counts_kernel = (counter->flags & NUMAWISE_COUNTS_KERNEL) != 0;
  struct perf_event_attr attributes = {.type = counter->type,
                                       .size = sizeof attributes,
                                       .config = counter->config[0],
                                       .config1 = counter->config[1],
                                       .config2 = counter->config[2],
                                       .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .disabled = leader == NULL,
                                       .exclude_user = !counts_user,
                                       .exclude_kernel = !counts_kernel,
                                       .exclude_hv = !(counts_user && counts_kernel)};
  const bool is_of_thread = counter->socket == NUMAWISE_MARKER_OF_THREAD;
  for (;; attributes.exclude_guest = 1) { /* Apple's cores can count in no other way. */
    const int descriptor = (int)syscall(SYS_perf_event_open, &attributes, is_of_thread ? 0 : -1,
                                        is_of_thread ? -1 : counter->cpu,
                                        leader != NULL ? leader->descriptor : -1, PERF_FLAG_FD_CLOEXEC);
    *slot = (Slot){.descriptor = -1, .error = errno};
    if (descriptor >= 0) adopt_descriptor(slot, descriptor);
    if (slot->error != EOPNOTSUPP || attributes.exclude_guest) return;
  }
}

/* Hypervisors and unusual PMUs get user-space reads wrong, so check one against a read() before and after it.
 */
static bool user_reads_agree(const Slot* slots, size_t size) {
  Count before[NUMAWISE_MARKER_MOST_IN_GROUP] = {0};
  Count between[NUMAWISE_MARKER_MOST_IN_GROUP] = {0};
  Count after[NUMAWISE_MARKER_MOST_IN_GROUP] = {0};
  read_group_by_call(slots, before);
  if (!read_group_in_user_space(slots, between)) return false;
  read_group_by_call(slots, after);
  for (size_t i = 0; i < size; ++i) {
    if (after[i].error != 0 || between[i].value < before[i].value || between[i].value > after[i].value)
      return false;
  }
  return true;
}

static void unmap_pages(Slot* slots, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (slots[i].page != NULL) munmap(slots[i].page, page_bytes());
    slots[i].page = NULL;
  }
}

static void try_user_reads(Slot* slots, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    void* page = slots[i].descriptor < 0
                     ? MAP_FAILED
                     : mmap(NULL, page_bytes(), PROT_READ, MAP_SHARED, slots[i].descriptor, 0);
    slots[i].page = page == MAP_FAILED ? NULL : page;
  }
  if (user_reads_agree(slots, size)) {
    count_up(&nwm_header->user_space_readers);
  } else {
    unmap_pages(slots, size);
  }
}

/* The first that opens leads the others. Returns how many opened. */
static size_t open_group(Slot* slots, const Counter* counters, size_t size) {
  Slot* leader = NULL;
  for (size_t i = 0; i < size; ++i) {
    open_slot(&slots[i], &counters[i], leader);
    if (slots[i].descriptor < 0) continue;
    if (leader == NULL) leader = &slots[i];
    ++leader->members;
  }
  if (leader == NULL) return 0;
  ioctl(leader->descriptor, PERF_EVENT_IOC_ENABLE, 0);
  if (counters->flags & NUMAWISE_MAY_READ_IN_USER_SPACE)
    try_user_reads(leader, size - (size_t)(leader - slots));
  return leader->members;
}

static void open_groups(CounterSet* set) {
  set->open = 0;
  for (size_t first = 0, end = 0; first < set->size; first = end) {
    for (end = first + 1; end < set->size && !(set->counters[end].flags & NUMAWISE_LEADS_GROUP);) ++end;
    set->open += open_group(set->slots + first, set->counters + first, end - first);
  }
}

static void close_groups(const CounterSet* set, bool has_pages) {
  if (has_pages) unmap_pages(set->slots, set->size);
  for (size_t i = 0; i < set->size; ++i) close_descriptor(&set->slots[i]);
}

bool nwm_open_set(CounterSet* set, uint32_t turn, int socket) {
  const Counter* all = planned_counters();
  *set = (CounterSet){0};
  for (size_t i = 0; i < nwm_header->counters; ++i) {
    if (all[i].turn != turn || all[i].socket != socket) continue;
    if (set->size++ == 0) set->counters = &all[i];
  }
  set->slots = calloc(set->size + 1, sizeof(Slot));
  if (set->slots != NULL) open_groups(set);
  return set->slots != NULL;
}

void nwm_close_set(CounterSet* set, bool has_pages) {
  if (set->slots == NULL) return;
  const int saved_errno = errno;
  close_groups(set, has_pages);
  free(set->slots);
  *set = (CounterSet){0};
  errno = saved_errno;
}

void nwm_reopen_set(CounterSet* set) {
  const int saved_errno = errno;
  close_groups(set, true);
  open_groups(set);
  errno = saved_errno;
}
