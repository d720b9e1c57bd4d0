/* The subroutines of marker.f90 and likwid.f90: lower case with an underscore, and each string's length as a
 * last argument. Older compilers pass that as an int, so only its low half is looked at. */
#include <stdlib.h>
#include <string.h>

#include "marker/library.h"

typedef struct {
  char* text; /* Null if memory has run out, which the call then reports. */
  char room[128];
} Name;

static const char* take_name(Name* name, const char* padded, unsigned length) {
  while (length > 0 && padded[length - 1] == ' ') --length;
  name->text = length < sizeof name->room ? name->room : malloc((size_t)length + 1);
  if (name->text == NULL) return NULL;
  memcpy(name->text, padded, length);
  name->text[length] = '\0';
  return name->text;
}

static void drop_name(const Name* name) {
  if (name->text != name->room) free(name->text);
}

static void call_with_name(int (*function)(const char*), const char* padded, unsigned length) {
  if (numawise_marker_is_off) return;
  Name name;
  function(take_name(&name, padded, length));
  drop_name(&name);
}

#define WITH_NAME(subroutine, function) \
  EXPORTED void subroutine(const char* name, unsigned length) { call_with_name(function, name, length); }
#define WITHOUT_ARGUMENTS(subroutine, function) \
  EXPORTED void subroutine(void) { function(); }

WITH_NAME(numawise_marker_start_, numawise_marker_start)
WITH_NAME(numawise_marker_stop_, numawise_marker_stop)
WITH_NAME(likwid_markerstartregion_, numawise_marker_start)
WITH_NAME(likwid_markerstopregion_, numawise_marker_stop)
WITH_NAME(likwid_markerregisterregion_, likwid_markerRegisterRegion)
WITH_NAME(likwid_markerresetregion_, likwid_markerResetRegion)
WITH_NAME(likwid_markerwritefile_, likwid_markerWriteFile)
WITHOUT_ARGUMENTS(numawise_marker_next_group_, numawise_marker_next_group)
WITHOUT_ARGUMENTS(likwid_markerinit_, likwid_markerInit)
WITHOUT_ARGUMENTS(likwid_markerthreadinit_, likwid_markerThreadInit)
WITHOUT_ARGUMENTS(likwid_markerclose_, likwid_markerClose)
WITHOUT_ARGUMENTS(likwid_markernextgroup_, likwid_markerNextGroup)

EXPORTED void numawise_marker_work_(const char* padded, const double* flops, const double* bytes,
                                    unsigned length) {
  Name name;
  numawise_marker_work(take_name(&name, padded, length), *flops, *bytes);
  drop_name(&name);
}

EXPORTED void likwid_markergetregion_(const char* padded, int* room, double* counts, double* seconds,
                                      int* calls, unsigned length) {
  Name name;
  likwid_markerGetRegion(take_name(&name, padded, length), room, counts, seconds, calls);
  drop_name(&name);
}
