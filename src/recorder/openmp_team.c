#include "recorder/openmp_team.h"

/* What the threads report as they reach a barrier. It costs each of them one cache line. */
typedef struct {
  _Alignas(64) int64_t work_ns;
  int64_t most_work_ns;
  int64_t most_busy_ns; /* With the waits for locks. */
  bool has_single;
  bool has_tasks;
} Phase;

/* After a barrier, the leader reads and clears one phase while the others may already write the next. */
enum { PHASES = 2 };

struct Team {
  Phase phases[PHASES];
};

/* By the leader's slot. They are never freed, so a worker may keep a pointer after the region. */
static Team teams[NUMAWISE_THREAD_SLOTS];

static PER_THREAD struct {
  Team* team; /* NULL for a worker of an inner region. */
  int threads;
  int inner_regions;
  bool is_leader;
  bool is_at_barrier;
  bool has_run_tasks;
  unsigned phase;
  /* Its clocks when the phase began, or when it last reported. */
  int64_t busy_at_start_ns;
  int64_t work_at_start_ns;
  int64_t reported_work_ns;
} member;

static int64_t work_so_far(const struct NumawiseWaits* waits) {
  const int64_t* total = waits->clocks.total_ns;
  return total[ACTIVITY_BODY] + total[ACTIVITY_MPI];
}

static int64_t busy_so_far(const struct NumawiseWaits* waits) {
  const int64_t* total = waits->clocks.total_ns;
  return work_so_far(waits) + total[ACTIVITY_LOCK] + total[ACTIVITY_IDLE] + total[ACTIVITY_BARRIER];
}

static void raise_to(int64_t* most, int64_t value) {
  int64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static bool is_in_outermost_region(void) { return member.team != NULL && member.inner_regions == 0; }
static Phase* present_phase(void) { return &member.team->phases[member.phase % PHASES]; }

static void report_arrival(const struct NumawiseWaits* waits) {
  Phase* phase = present_phase();
  const int64_t work = work_so_far(waits) - member.work_at_start_ns;
  __atomic_add_fetch(&phase->work_ns, work - member.reported_work_ns, __ATOMIC_RELAXED);
  member.reported_work_ns = work;
  raise_to(&phase->most_work_ns, work);
  raise_to(&phase->most_busy_ns, busy_so_far(waits) - member.busy_at_start_ns);
  if (member.has_run_tasks) __atomic_store_n(&phase->has_tasks, true, __ATOMIC_RELAXED);
}

static void begin_phase(const struct NumawiseWaits* waits, unsigned number) {
  member.phase = number % PHASES;
  member.work_at_start_ns = work_so_far(waits);
  member.busy_at_start_ns = busy_so_far(waits);
  member.reported_work_ns = 0;
  member.has_run_tasks = false;
}

/* For the leader, once all have arrived. */
static void close_phase(struct NumawiseWaits* waits) {
  struct NumawiseWaitClocks* clocks = &waits->clocks;
  Phase* phase = present_phase();
  const int64_t wall = clocks->since_ns - clocks->phase_since_ns;
  const int64_t mean_work = phase->work_ns / member.threads;
  const bool is_single = phase->has_single && phase->work_ns - phase->most_work_ns < phase->most_work_ns / 10;
  /* No runtime takes longer than this. More means that a thread had no CPU, or that tasks waited for others.
   */
  const int64_t most_overhead = 200000 + 5000 * (int64_t)member.threads;
  const int64_t excess = wall > phase->most_busy_ns ? wall - phase->most_busy_ns : 0;
  const int64_t overhead = excess < most_overhead ? excess : most_overhead;

  begin_update(waits);
  clocks->phase_since_ns = clocks->since_ns;
  clocks->team.overhead_ns += overhead;
  if (!phase->has_tasks) clocks->team.stalled_ns += excess - overhead;
  if (member.threads > 1) {
    clocks->team.parallel_ns += wall;
    if (is_single) clocks->team.single_ns += phase->most_work_ns;
    clocks->team.parallel_since_ns = clocks->since_ns;
  }
  if (clocks->region_site - 1 < NUMAWISE_WAIT_SITES) {
    struct NumawiseWaitSite* site = &waits->sites[clocks->region_site - 1];
    ++site->phases;
    site->wall_ns += wall;
    site->mean_work_ns += mean_work;
    site->most_work_ns += phase->most_work_ns;
    site->overhead_ns += overhead;
    if (is_single) site->single_ns += phase->most_work_ns - mean_work;
  }
  end_update(waits);
  *phase = (Phase){0};
}

/* To the outer team, a thread is busy while it waits for an inner one. */
static void end_inner_wait(struct NumawiseWaits* waits) {
  if (waits->clocks.activity != ACTIVITY_TEAM) return;
  const int64_t since = waits->clocks.since_ns;
  member.busy_at_start_ns -= change_activity(waits, ACTIVITY_BODY) - since;
}

Team* begin_region(const void* body) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL) return NULL;
  if (waits->clocks.activity != ACTIVITY_OUTSIDE) {
    ++member.inner_regions;
    return NULL;
  }
  Team* team = &teams[own_slot];
  team->phases[0] = team->phases[1] = (Phase){0};
  const int64_t now = change_activity(waits, ACTIVITY_TEAM);
  member.team = team;
  member.threads = 1;
  member.inner_regions = 0;
  member.is_leader = true;
  const uint32_t site = find_site(waits, SITE_REGION, (uintptr_t)body);
  begin_update(waits);
  ++*(site != 0 ? &waits->sites[site - 1].calls : &waits->unlisted_regions);
  waits->clocks.region_site = site;
  waits->clocks.phase_since_ns = now;
  end_update(waits);
  return team;
}

void end_region(Team* team) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL) return;
  if (team == NULL) {
    if (member.inner_regions > 0) --member.inner_regions;
    end_inner_wait(waits);
    return;
  }
  change_activity(waits, ACTIVITY_OUTSIDE);
  /* Not in the child of a fork. */
  if (team == &teams[own_slot]) close_phase(waits);
  begin_update(waits);
  waits->clocks.region_site = 0;
  waits->clocks.team.parallel_since_ns = 0;
  end_update(waits);
  member.is_at_barrier = member.is_leader = false;
}

static void publish_team(struct NumawiseWaits* waits, int threads) {
  struct NumawiseWaitClocks* clocks = &waits->clocks;
  member.threads = threads > 1 ? threads : 1;
  begin_update(waits);
  if (threads > 1) clocks->team.parallel_since_ns = clocks->phase_since_ns;
  if ((uint64_t)member.threads > clocks->team.threads) clocks->team.threads = (uint64_t)member.threads;
  if (clocks->region_site - 1 < NUMAWISE_WAIT_SITES) {
    uint32_t* most = &waits->sites[clocks->region_site - 1].threads;
    if ((uint32_t)member.threads > *most) *most = (uint32_t)member.threads;
  }
  end_update(waits);
}

void begin_body(Team* team, int threads, bool is_leader) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL || (team == NULL && is_leader)) return;
  change_activity(waits, ACTIVITY_BODY);
  member.team = team;
  member.is_leader = is_leader;
  member.is_at_barrier = false;
  member.inner_regions = 0;
  if (team == NULL) return;
  if (is_leader) publish_team(waits, threads);
  __atomic_store_n(&waits->clocks.leader, (uint32_t)(team - teams) + 1, __ATOMIC_RELAXED);
  begin_phase(waits, 0);
}

void pause_work(void) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL || waits->clocks.activity != ACTIVITY_BODY) return;
  change_activity(waits, ACTIVITY_TEAM);
  if (member.is_at_barrier && is_in_outermost_region()) report_arrival(waits);
}

void resume_work(void) {
  struct NumawiseWaits* waits = own_waits();
  if (waits == NULL || waits->clocks.activity != ACTIVITY_TEAM) return;
  change_activity(waits, ACTIVITY_BODY);
  member.has_run_tasks = true;
}

void begin_barrier(void) {
  if (member.inner_regions == 0) member.is_at_barrier = true;
  pause_work();
}

void end_body(void) { begin_barrier(); }

void end_barrier(void) {
  struct NumawiseWaits* waits = own_waits();
  if (member.inner_regions == 0) member.is_at_barrier = false;
  if (waits == NULL || waits->clocks.activity != ACTIVITY_TEAM) return;
  if (!is_in_outermost_region()) {
    end_inner_wait(waits);
    return;
  }
  change_activity(waits, ACTIVITY_BODY);
  if (member.is_leader) close_phase(waits);
  begin_phase(waits, member.phase + 1);
}

void note_single(void) {
  if (is_in_outermost_region()) __atomic_store_n(&present_phase()->has_single, true, __ATOMIC_RELAXED);
}

/* The threads that are in a critical section or wait for it. Two sections may share a counter, which only
 * means that a short wait is timed. */
static int* contenders_of(const void* name) {
  static struct {
    _Alignas(64) int count;
  } counters[64];
  return &counters[(uintptr_t)name * 0x9e3779b97f4a7c15U >> 58U].count;
}

Wait begin_critical(const void* name, struct NumawiseCaller caller) {
  const bool is_contended = __atomic_fetch_add(contenders_of(name), 1, __ATOMIC_RELAXED) > 0;
  return is_contended ? begin_wait_at(ACTIVITY_LOCK, SITE_CRITICAL, caller) : (Wait){0};
}

void end_critical(const void* name) { __atomic_sub_fetch(contenders_of(name), 1, __ATOMIC_RELAXED); }
