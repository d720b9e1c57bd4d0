/* LIKWID's marker and pinning functions, as libnumawise-marker provides them. See numawise-marker(3). */
#ifndef NUMAWISE_LIKWID_H
#define NUMAWISE_LIKWID_H

#ifdef __cplusplus
extern "C" {
#endif

/* You do not need to call these four. They either do nothing, or do early what the first region would do
 * anyway. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
int likwid_markerRegisterRegion(const char* name);
void likwid_markerClose(void);

/* These return 0 or a negative error number. Without `perfctr -m`, they return -EFAULT. */
int likwid_markerStartRegion(const char* name);
int likwid_markerStopRegion(const char* name);
int likwid_markerResetRegion(const char* name);

/* Gets the calling thread's totals for the current group. Set `room` to the length of `counts`; afterwards it
 * holds the number of counts that were written. An event that was not counted is NaN. */
void likwid_markerGetRegion(const char* name, int* room, double* counts, double* seconds, int* calls);
void likwid_markerNextGroup(void);
/* Does nothing, and returns -ENOSYS. perfctr already has the results, and writes them to the file that its
 * option -o names. */
int likwid_markerWriteFile(const char* path);

int likwid_getProcessorId(void);
/* These two return a value other than 0 on success. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);

#ifdef __cplusplus
}
#endif

#include "likwid-marker.h"

#endif
