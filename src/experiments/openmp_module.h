#pragma once

#include <stddef.h>

// What bench finds in lib/numawise/openmp-barrier.so. A module that was built without OpenMP lacks the
// symbol.

struct NumawiseOpenMp {
  /// Runs `body` on each thread of a parallel region, and returns how many the runtime gave it. If that is
  /// not `threads`, nothing has run.
  int (*parallel)(int threads, void (*body)(void* context, int thread), void* context);
  /// Inside `body`: passes this many barriers.
  void (*barriers)(size_t count);
  /// Sends the runtime's idle threads away, which would otherwise go on spinning.
  void (*dismiss_threads)(void);
  /// The path of the library that provides the runtime, or null.
  const char* (*library)(void);
};

#define NUMAWISE_OPENMP_SYMBOL "numawise_openmp"
