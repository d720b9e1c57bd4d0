/* The library that perfctr --analyze preloads. It only records: all judging happens in perfctr. It runs
 * inside other people's programs, so it uses libc only, leaves errno alone, keeps no descriptor open, and
 * passes every call on unchanged when there is no perfctr to record for. */
#ifndef NUMAWISE_RECORDER_RECORDER_H
#define NUMAWISE_RECORDER_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "channel/layout.h"
#include "channel/preloading.h"
#include "channel/recording.h"

/* --- slots.c --- */

enum { NO_SLOT = -1 };

/* The calling thread's; NO_SLOT before it has been announced, after its end, and if it is not recorded. */
extern PER_THREAD int own_slot;

/* Announces the main thread, the first time only. Call it from a function that another library's constructor
 * may reach before ours has run. It is safe inside malloc. */
void start_recording(void);
/* A whole section, whose pages cost nothing until they are used. NULL if there is none. Map each only once:
 * the mapping outlives fork. */
void* map_section(enum NumawiseSection section, size_t* size_bytes);
/* On the monotonic clock. */
int64_t now_ns(void);
int64_t clock_ns(clockid_t clock);
/* Whether there is a perfctr to record for. */
bool is_recording(void);
/* Asks perfctr to look now, as when a log is filling up. It costs a system call. False if perfctr is gone. */
bool call_launcher(void);
/* The function that ours replaces, among the libraries that the program was linked with; NULL if there is
 * none. Give `version` if libc has several, since before glibc 2.36 dlsym picks the oldest; otherwise NULL.
 */
void* next_function(const char* name, const char* version);

/* For the calling thread. */
void announce_thread(enum NumawiseOrigin origin, const void* start_routine);
void announce_end_of_thread(void);

/* --- threads.c --- */

/* Makes the calling thread announce its end. */
void watch_for_end_of_thread(void);

#endif
