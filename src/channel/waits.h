/* The waits' section of the channel: how long each thread has waited, and for what.
 *
 * It is an array with an entry for each slot of channel/recording.h. Only the thread writes to its entry.
 * Times are wall time, so a wait counts the same whether the thread spins or sleeps. */
#ifndef NUMAWISE_CHANNEL_WAITS_H
#define NUMAWISE_CHANNEL_WAITS_H

#include <stdint.h>

#include "channel/recording.h"

/* All from ACTIVITY_TEAM on are waits. */
enum NumawiseActivity {
  ACTIVITY_OUTSIDE, /* The program's own code, outside any OpenMP region. */
  ACTIVITY_BODY,    /* That of a region or a task. */
  ACTIVITY_TEAM,    /* In the OpenMP runtime: at a barrier, or between regions. */
  ACTIVITY_BARRIER, /* At a pthread barrier. */
  ACTIVITY_SKIPPED, /* The same, without having done anything since the previous one. */
  ACTIVITY_IDLE,    /* At a condition variable, a semaphore or a join. */
  ACTIVITY_LOCK,
  ACTIVITY_MPI,
  ACTIVITY_MPI_SETUP, /* MPI_Init and MPI_Finalize. */
  ACTIVITY_COUNT
};

enum NumawiseSiteKind { SITE_REGION, SITE_LOCK, SITE_CRITICAL, SITE_BARRIER, SITE_KINDS };

enum {
  NUMAWISE_ACTIVITY_BITS = 4,
  NUMAWISE_RECENT_CHANGES = 256,
  NUMAWISE_WAIT_SITES = 390,
  NUMAWISE_SITE_BUCKETS = 1024
};

/* A place in the program at which a thread has started a region, or has waited. A region consists of phases,
 * each of which ends at a barrier. The members after `threads` are sums over those. */
struct NumawiseWaitSite {
  uint64_t address; /* A region's body; otherwise where the call returns to. */
  uint64_t calls;
  int64_t wall_ns;
  uint32_t kind;
  uint32_t threads; /* The largest team. */
  uint64_t phases;
  int64_t mean_work_ns;
  int64_t most_work_ns;
  int64_t single_ns; /* The part of most_work_ns - mean_work_ns that is due to "omp single". */
  int64_t overhead_ns;
};

/* Enough to unwind the stack from a call. */
struct NumawiseCaller {
  uint64_t return_address;
  uint64_t stack_pointer;
  uint64_t frame_pointer;
};

/* Clocks that the thread which starts regions keeps for its whole team. */
struct NumawiseTeamClocks {
  int64_t parallel_ns;       /* In regions of several threads. */
  int64_t parallel_since_ns; /* The start of the phase that this does not include yet; or 0. */
  int64_t single_ns;         /* The part in which only an "omp single" ran. */
  /* The time by which phases outlasted their busiest thread: in the runtime, and for want of a CPU. */
  int64_t overhead_ns;
  int64_t stalled_ns;
  uint64_t threads; /* The largest team. */
};

struct NumawiseWaitClocks {
  int64_t announced_ns;
  int64_t started_ns; /* 0 while the thread is held. */
  int64_t since_ns;   /* The start of the present activity, which total_ns does not include. */
  uint32_t activity;
  uint32_t leader; /* 1 + the slot of the thread in whose region it last took part; or 0. */
  int64_t total_ns[ACTIVITY_COUNT];
  int64_t waiting_cpu_ns; /* CPU time used in waits that have ended. */
  int64_t off_cpu_ns;     /* Wall time outside waits in which it had no CPU, up to its latest wait. */
  int64_t mpi_started_ns;
  int64_t mpi_finished_ns;
  struct NumawiseTeamClocks team;
  /* 1 + the index of the site of the present wait, and of the region that it leads; or 0. */
  uint32_t wait_site;
  uint32_t region_site;
  int64_t phase_since_ns;       /* From when on the site of that region does not include it. */
  struct NumawiseCaller caller; /* Of the present wait, if that has a site. */
  uint64_t changes;
};

struct NumawiseWaits {
  uint32_t sequence; /* Odd while `clocks` is being written. */
  uint32_t used_sites;
  uint64_t unlisted_regions; /* Calls that found all sites taken. */
  struct NumawiseWaitClocks clocks;
  /* A ring of time << NUMAWISE_ACTIVITY_BITS | activity, which tells what a sample has interrupted. */
  uint64_t recent_changes[NUMAWISE_RECENT_CHANGES];
  uint16_t site_buckets[NUMAWISE_SITE_BUCKETS]; /* A hash table of 1 + index. */
  struct NumawiseWaitSite sites[NUMAWISE_WAIT_SITES];
} __attribute__((aligned(4096)));

#define NUMAWISE_WAITS_BYTES (NUMAWISE_THREAD_SLOTS * sizeof(struct NumawiseWaits))

#endif
