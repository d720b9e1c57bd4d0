#include "recorder/waits.h"

#include <string.h>
#include <time.h>

/* Reading a thread's CPU time takes a system call, so it happens at most this often. */
enum { CPU_CHECK_NS = 100 * 1000 };

static struct NumawiseWaits* all_waits;
static size_t waits_count;

static PER_THREAD struct {
  int64_t time_ns;
  int64_t cpu_ns;
  int64_t waited_since_ns;
} last_check;

struct NumawiseWaits* own_waits(void) { return (size_t)own_slot < waits_count ? &all_waits[own_slot] : NULL; }

void clear_waits(int slot) {
  /* The first thread of a process is alone here. */
  static bool has_mapped;
  if (!has_mapped) {
    has_mapped = true;
    size_t bytes = 0;
    all_waits = map_section(SECTION_WAITS, &bytes);
    waits_count = all_waits != NULL ? bytes / sizeof *all_waits : 0;
  }
  if (all_waits == NULL || (size_t)slot >= waits_count) return;
  struct NumawiseWaits* waits = &all_waits[slot];
  if (waits->used_sites != 0) memset(waits->site_buckets, 0, sizeof waits->site_buckets);
  memset(waits, 0, offsetof(struct NumawiseWaits, recent_changes));
  waits->clocks.announced_ns = now_ns();
}

void start_wait_clocks(void) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL) return;
  begin_update(waits);
  waits->clocks.started_ns = waits->clocks.since_ns = now_ns();
  end_update(waits);
  last_check.time_ns = waits->clocks.since_ns;
  last_check.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  last_check.waited_since_ns = 0;
}

/* Time without a CPU goes to the waits first. That is wrong by less than CPU_CHECK_NS, since the end of any
 * longer activity causes a check. */
static void check_cpu_time(struct NumawiseWaitClocks* clocks, int64_t now, int64_t cpu_ns) {
  const int64_t off_cpu = now - last_check.time_ns - (cpu_ns - last_check.cpu_ns);
  const int64_t waited = last_check.waited_since_ns;
  if (off_cpu > waited) {
    clocks->off_cpu_ns += off_cpu - waited;
  } else {
    clocks->waiting_cpu_ns += waited - off_cpu;
  }
  last_check.time_ns = now;
  last_check.cpu_ns = cpu_ns;
  last_check.waited_since_ns = 0;
}

int64_t change_activity(struct NumawiseWaits* waits, enum NumawiseActivity activity) {
  struct NumawiseWaitClocks* clocks = &waits->clocks;
  int64_t now = now_ns();
  const bool is_check_due = now - last_check.time_ns >= CPU_CHECK_NS;
  int64_t cpu_ns = 0;
  if (is_check_due) {
    /* The kernel often takes the CPU away at the end of this call. That counts as a part of the wait. */
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (is_waiting(waits)) now = now_ns();
  }
  const int64_t elapsed = now - clocks->since_ns;
  begin_update(waits);
  clocks->total_ns[clocks->activity % ACTIVITY_COUNT] += elapsed;
  if (is_waiting(waits)) last_check.waited_since_ns += elapsed;
  if (is_check_due) check_cpu_time(clocks, now, cpu_ns);
  if (clocks->wait_site - 1 < NUMAWISE_WAIT_SITES) waits->sites[clocks->wait_site - 1].wall_ns += elapsed;
  clocks->wait_site = 0;
  clocks->since_ns = now;
  clocks->activity = activity;
  waits->recent_changes[clocks->changes++ % NUMAWISE_RECENT_CHANGES] =
      (uint64_t)now << NUMAWISE_ACTIVITY_BITS | activity;
  end_update(waits);
  return now;
}

uint32_t find_site(struct NumawiseWaits* waits, enum NumawiseSiteKind kind, uint64_t address) {
  const uint64_t hash = address * 0x9e3779b97f4a7c15U >> 40U;
  for (uint32_t probe = 0; probe <= NUMAWISE_WAIT_SITES; ++probe) {
    uint16_t* bucket = &waits->site_buckets[(hash + probe) % NUMAWISE_SITE_BUCKETS];
    if (*bucket == 0) {
      const uint32_t index = waits->used_sites;
      /* Half of the room is kept for regions. */
      if (index >= (kind == SITE_REGION ? NUMAWISE_WAIT_SITES : NUMAWISE_WAIT_SITES / 2)) return 0;
      waits->sites[index] = (struct NumawiseWaitSite){.address = address, .kind = kind};
      __atomic_store_n(&waits->used_sites, index + 1, __ATOMIC_RELEASE);
      *bucket = (uint16_t)(index + 1);
    }
    if (*bucket <= NUMAWISE_WAIT_SITES && waits->sites[*bucket - 1].address == address) return *bucket;
  }
  return 0;
}

Wait begin_wait(enum NumawiseActivity activity) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL || is_waiting(waits)) return (Wait){0};
  const Wait wait = {waits, waits->clocks.activity};
  change_activity(waits, activity);
  return wait;
}

Wait begin_wait_at(enum NumawiseActivity activity, enum NumawiseSiteKind kind, struct NumawiseCaller caller) {
  const Wait wait = begin_wait(activity);
  const uint32_t site = wait.waits != NULL ? find_site(wait.waits, kind, caller.return_address) : 0;
  if (site == 0) return wait;
  begin_update(wait.waits);
  ++wait.waits->sites[site - 1].calls;
  wait.waits->clocks.wait_site = site;
  wait.waits->clocks.caller = caller;
  end_update(wait.waits);
  return wait;
}

void end_wait(const Wait* wait) {
  /* The child of a fork has another slot. */
  if (wait->waits != NULL && wait->waits == own_waits()) change_activity(wait->waits, wait->activity_before);
}
