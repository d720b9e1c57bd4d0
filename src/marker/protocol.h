/* The shared file through which perfctr tells the marker library what to count, and gets the regions back.
 * Results are added up in place, so they survive a program that crashes or never closes anything.
 *
 * The header and its counters come first. Chunks of records follow, each starting at a multiple of
 * NUMAWISE_MARKER_CHUNK; a record of size 0 ends a chunk. */
#ifndef NUMAWISE_MARKER_PROTOCOL_H
#define NUMAWISE_MARKER_PROTOCOL_H

#include <stdint.h>

#define NUMAWISE_MARKER_FILE "NUMAWISE_MARKER_FILE"
/* The name of the memfd that it leads to. */
#define NUMAWISE_MARKER_FILE_NAME "numawise-markers"

enum {
  NUMAWISE_MARKER_MAGIC = 0x6b72616d,
  /* Programs keep the library that they were linked with, so a change of layout needs a new number. */
  NUMAWISE_MARKER_VERSION = 1,
  NUMAWISE_MARKER_CHUNK = 65536,
  NUMAWISE_MARKER_MOST_CPUS = 8192,
  NUMAWISE_MARKER_MOST_REGIONS = 100000,
  NUMAWISE_MARKER_MOST_IN_GROUP = 32,
  /* In place of a socket: a counter or record of one thread. */
  NUMAWISE_MARKER_OF_THREAD = -1
};

enum NumawiseCounterFlag {
  NUMAWISE_COUNTS_USER = 1,
  NUMAWISE_COUNTS_KERNEL = 2,
  NUMAWISE_LEADS_GROUP = 4,
  NUMAWISE_MAY_READ_IN_USER_SPACE = 8
};

/* Those of one turn and socket are adjacent, each kernel group's leader first. */
struct NumawiseMarkerCounter {
  uint64_t config[3];
  double scale;
  uint32_t type;
  uint32_t flags;
  uint32_t turn;
  int32_t socket;
  int32_t cpu;   /* Where a socket's counter is opened. */
  int32_t event; /* Its event's position in the turn, or -1 for a leader that nobody asked for. */
};

/* The counters follow it. */
struct NumawiseMarkerHeader {
  /* These three keep their places in every version. */
  uint32_t magic;
  uint32_t version;
  uint32_t refusals; /* Processes whose library has another version. */
  uint32_t counters;
  uint32_t turns;
  uint32_t turn;       /* perfctr's; each process adds its own. */
  uint32_t uses_ticks; /* Times are the CPU's ticks, and otherwise nanoseconds of the monotonic clock. */
  uint32_t most_events;
  double time_units_per_second; /* To four digits; perfctr measures it over the whole run. */
  uint64_t size_bytes;
  uint64_t used_bytes;
  uint64_t owners;
  uint64_t lost_calls;     /* For want of memory or room. */
  uint64_t excess_calls;   /* For regions past the limit. */
  uint64_t nameless_calls; /* With a null name. */
  uint64_t user_space_readers;
  int16_t socket_of_cpu[NUMAWISE_MARKER_MOST_CPUS];
};

struct NumawiseMarkerCount {
  uint64_t value;
  uint64_t enabled_ns;
  uint64_t running_ns;
  int64_t error; /* errno from opening or reading it. */
};

/* One region in one turn: either a thread's visits that began on one CPU, or the time during which any thread
 * of a process was in it on one socket. A count for each of its counters follows, and then its name. */
struct NumawiseMarkerRecord {
  uint32_t size_bytes;
  uint32_t is_complete;
  uint32_t counts;
  uint32_t name_bytes;
  uint64_t owner; /* The thread or process. Unlike their ids, these numbers are never reused. */
  uint32_t turn;
  int32_t socket;
  int32_t cpu;
  uint32_t is_open;
  uint64_t calls;
  uint64_t time;
  uint64_t first_time;
  uint64_t last_time;
  uint64_t moves; /* Visits that ended on another CPU. */
  uint64_t stray_stops;
  uint64_t bad_declarations;
  double flops;
  double bytes;
};

#endif
