/* Opens counters in the kernel groups that perfctr has planned. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "marker/read_bank.h"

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
    if (descriptor >= 0) nwm_adopt_descriptor(slot, descriptor);
    if (slot->error != EOPNOTSUPP || attributes.exclude_guest) return;
  }
}

/* Hypervisors and unusual PMUs get user-space reads wrong, so one must fall between two by system call. */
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
    note_call(&nwm_header->user_space_readers);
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

static void open_groups(Bank* bank) {
  bank->open = 0;
  for (size_t first = 0, end = 0; first < bank->size; first = end) {
    for (end = first + 1; end < bank->size && !(bank->counters[end].flags & NUMAWISE_LEADS_GROUP);) ++end;
    bank->open += open_group(bank->slots + first, bank->counters + first, end - first);
  }
}

static void close_groups(const Bank* bank, bool has_pages) {
  if (has_pages) unmap_pages(bank->slots, bank->size);
  for (size_t i = 0; i < bank->size; ++i) nwm_close_descriptor(&bank->slots[i]);
}

bool nwm_open_bank(Bank* bank, uint32_t turn, int socket) {
  const Counter* all = (const Counter*)(nwm_header + 1);
  *bank = (Bank){0};
  for (size_t i = 0; i < nwm_header->counters; ++i) {
    if (all[i].turn != turn || all[i].socket != socket) continue;
    if (bank->size++ == 0) bank->counters = &all[i];
  }
  bank->slots = calloc(bank->size + 1, sizeof(Slot));
  if (bank->slots != NULL) open_groups(bank);
  return bank->slots != NULL;
}

void nwm_close_bank(Bank* bank, bool has_pages) {
  if (bank->slots == NULL) return;
  const int saved_errno = errno;
  close_groups(bank, has_pages);
  free(bank->slots);
  *bank = (Bank){0};
  errno = saved_errno;
}

void nwm_reopen_bank(Bank* bank) {
  const int saved_errno = errno;
  close_groups(bank, true);
  open_groups(bank);
  errno = saved_errno;
}
