/* The timing of OpenMP regions, whichever runtime runs them. All functions are for the calling thread, and do
 * nothing if that is not recorded. A region inside another counts as a part of the outer one. */
#ifndef NUMAWISE_RECORDER_OPENMP_TEAM_H
#define NUMAWISE_RECORDER_OPENMP_TEAM_H

#include "recorder/waits.h"

typedef struct Team Team;

/* For the thread that meets the directive. The result is NULL if the region is inside another. */
Team* begin_region(const void* body);
void end_region(Team* team);

/* For each thread of the team, with what begin_region has given. The end includes the last barrier, in which
 * a worker then stays until its next region. */
void begin_body(Team* team, int threads, bool is_leader);
void end_body(void);

void begin_barrier(void);
void end_barrier(void);
/* This thread runs the block of an "omp single". */
void note_single(void);

/* Between waiting for the team and working, as when a task runs at a barrier. */
void resume_work(void);
void pause_work(void);

/* For a critical section, which cannot be tried. `name` tells it from others. */
Wait begin_critical(const void* name, struct NumawiseCaller caller);
void end_critical(const void* name);

#endif
