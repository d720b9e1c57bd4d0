/* The channel: one file in shared memory between a launcher and the libraries inside its command.
 *
 *   [ markers' section ] [ threads' section ] [ counters' section ] [ the recorder's sections ] [ header ]
 *
 * A launcher makes only the sections that it needs, and names the file in each one's variable. So with one
 * launcher inside another, each library still reaches the launcher that reads its section. The program can
 * overwrite the file, so the launcher trusts nothing in it.
 *
 * Programs keep the static marker library that they were linked with. It expects its section at the start of
 * a file with this name, which is why the header comes last. The rest is private to one installation.
 *
 * To add a section, give it a NumawiseSection, a variable, and a size in affinity/channel.cpp. */
#ifndef NUMAWISE_CHANNEL_LAYOUT_H
#define NUMAWISE_CHANNEL_LAYOUT_H

#include <stdint.h>

/* The name of the memfd, and what a link to it in /proc reads as. */
#define NUMAWISE_CHANNEL_NAME "numawise-markers"
#define NUMAWISE_CHANNEL_LINK "/memfd:" NUMAWISE_CHANNEL_NAME " (deleted)"

/* For the last four, see counter_requests.h, recording.h, waits.h and allocations.h. */
enum NumawiseSection {
  SECTION_MARKERS,
  SECTION_THREADS,
  SECTION_COUNTERS,
  SECTION_RECORDING,
  SECTION_WAITS,
  SECTION_ALLOCATIONS,
  SECTION_COUNT
};

enum {
  NUMAWISE_CHANNEL_MAGIC = 0x6e776303, /* Change it with the layout of the header or of the threads. */
  NUMAWISE_SECTION_ALIGNMENT = 65536   /* The largest size of a page. */
};

struct NumawiseExtent {
  uint64_t offset;
  uint64_t size_bytes; /* 0 for a section that the file does not have. */
};

struct NumawiseChannelHeader {
  struct NumawiseExtent sections[SECTION_COUNT];
  uint64_t magic;
};

/* --- The threads' section: what the shim planned for each thread, and how the thread ended ---
 *
 * Under pin --verify, all processes share the launcher's. Under plain pin, each process makes a file of its
 * own when it creates its first thread, and pin --status finds that among its descriptors. */

#define NUMAWISE_PIN_THREAD_FILE "NUMAWISE_PIN_THREAD_FILE"

enum NumawiseRole {
  ROLE_WORKER, /* Gets one CPU of the list. */
  ROLE_OPENMP, /* Its runtime binds it, following OMP_PLACES. */
  ROLE_HELPER, /* Gets the whole list. */
  ROLE_MAIN    /* Recorded only for a launcher, when it calls exit. */
};

enum { INTENDED_WHOLE_LIST = -1, INTENDED_BY_RUNTIME = -2 };
enum { NUMAWISE_MOST_THREAD_RECORDS = 65536, NUMAWISE_MOST_CPU_RANGES = 8 };

/* Records follow it, up to the end of the section. */
struct NumawiseThreadsHeader {
  /* Before a process exits, it adds one to exit_requests, sends the launcher SIGURG, and waits until
   * answered_requests has caught up. So the launcher sees its threads and pages even if it lived only
   * briefly. It uses sigqueue(), by which the launcher tells this signal from one that it must pass on. */
  int32_t launcher; /* Its process id; 0 if there is none. */
  uint32_t exit_requests;
  uint32_t answered_requests;
  uint32_t used_records; /* Goes on counting when the section is full. */
};

struct NumawiseThreadRecord {
  int32_t tid; /* Written last; 0 until the thread runs. */
  int32_t pid;
  int32_t role;
  int32_t intended_cpu;
  char module[96];
  int64_t started_ns; /* On the monotonic clock. */
  /* The rest is written when the thread ends, and only for a launcher. */
  int64_t ended_ns;
  int64_t cpu_ns;
  uint32_t range_count;                         /* 0 if the mask has too many. */
  uint16_t ranges[NUMAWISE_MOST_CPU_RANGES][2]; /* First and last CPU. */
};

/* --- The markers' section: perfctr says what to count, and the marker library adds up the regions ---
 *
 * Results are added up in place, so they survive a program that crashes or never closes anything.
 * NumawiseMarkerHeader and its counters come first. Chunks of records follow, each starting at a multiple of
 * NUMAWISE_MARKER_CHUNK; a record of size 0 ends a chunk. Groups that cannot be counted together are counted
 * one after another; a turn is one such step. */

#define NUMAWISE_MARKER_FILE "NUMAWISE_MARKER_FILE"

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
  uint32_t turn;       /* Advanced by perfctr -T. A process adds its calls of next_group. */
  uint32_t uses_ticks; /* Times are the CPU's ticks, and otherwise nanoseconds of the monotonic clock. */
  uint32_t most_events;
  double time_units_per_second; /* To four digits; perfctr measures it over the whole run. */
  uint64_t size_bytes;
  uint64_t used_bytes;
  uint64_t owners;         /* The last number that was given to a thread or process. */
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
