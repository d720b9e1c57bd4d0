/* LIKWID's marker and pinning functions, as libnumawise-marker provides them. See numawise-marker(3). */
#ifndef NUMAWISE_LIKWID_H
#define NUMAWISE_LIKWID_H

#ifdef __cplusplus
extern "C" {
#endif

/* None of these four is needed. They do early what the first region would do, or nothing. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
int likwid_markerRegisterRegion(const char* name);
void likwid_markerClose(void);

/* These return 0 or a negative errno, which is -EFAULT outside `perfctr -m`. */
int likwid_markerStartRegion(const char* name);
int likwid_markerStopRegion(const char* name);
int likwid_markerResetRegion(const char* name);

/* The calling thread's totals for the current group. `room` holds the length of `counts`, and then how many
 * were written. An event that was not counted is NaN. */
void likwid_markerGetRegion(const char* name, int* room, double* counts, double* seconds, int* calls);
void likwid_markerNextGroup(void);
/* Returns -ENOSYS: perfctr always has the results, and writes them where -o says. */
int likwid_markerWriteFile(const char* path);

int likwid_getProcessorId(void);
/* Each returns non-zero on success. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);

#ifdef __cplusplus
}
#endif

#include "likwid-marker.h"

#endif
