/* With this header, code that uses LIKWID's marker macros builds against numawise. Put this directory on the
 * include path. As in LIKWID, the macros do nothing unless LIKWID_PERFMON is defined. */
#ifndef NUMAWISE_LIKWID_MARKER_H
#define NUMAWISE_LIKWID_MARKER_H

#ifdef LIKWID_PERFMON
#include "likwid.h"
#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_REGISTER(name) likwid_markerRegisterRegion(name)
#define LIKWID_MARKER_START(name) likwid_markerStartRegion(name)
#define LIKWID_MARKER_STOP(name) likwid_markerStopRegion(name)
#define LIKWID_MARKER_RESET(name) likwid_markerResetRegion(name)
#define LIKWID_MARKER_GET(name, room, counts, seconds, calls) \
  likwid_markerGetRegion(name, room, counts, seconds, calls)
#define LIKWID_MARKER_WRITE_FILE(path) likwid_markerWriteFile(path)
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#else
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_REGISTER(name)
#define LIKWID_MARKER_START(name)
#define LIKWID_MARKER_STOP(name)
#define LIKWID_MARKER_RESET(name)
#define LIKWID_MARKER_GET(name, room, counts, seconds, calls)
#define LIKWID_MARKER_WRITE_FILE(path)
#define LIKWID_MARKER_CLOSE
#endif

#endif
