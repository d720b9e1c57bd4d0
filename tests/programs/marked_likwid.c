/* Written as for LIKWID. Prints what the first thread gets back about "solve". */
#include <likwid-marker.h>
#include <stdio.h>

#include "touch.h"

int main(void) {
  LIKWID_MARKER_INIT;
#pragma omp parallel
  {
    LIKWID_MARKER_THREADINIT;
    LIKWID_MARKER_REGISTER("solve");
    LIKWID_MARKER_REGISTER("never");
    for (int round = 0; round < 3; ++round) {
      if (round == 1) {
        LIKWID_MARKER_RESET("solve");
      }
      LIKWID_MARKER_START("solve");
      touch_pages(100);
      LIKWID_MARKER_STOP("solve");
    }
    LIKWID_MARKER_START("solve_x");
    LIKWID_MARKER_STOP("solve_x");
  }
  int room = 4;
  int calls = -1;
  double counts[4] = {0};
  double seconds = -1;
  LIKWID_MARKER_GET("solve", &room, counts, &seconds, &calls);
  printf("%d %.0f %d %.9f\n", room, counts[0], calls, seconds);
  LIKWID_MARKER_CLOSE;
  return 0;
}
