#pragma once

#include <stddef.h>

// What bench finds in lib/numawise/openmp.so.

enum NumawiseOpenMpSchedule { NUMAWISE_STATIC, NUMAWISE_CYCLIC, NUMAWISE_DYNAMIC, NUMAWISE_GUIDED };

struct NumawiseOpenMp {
  /// Runs `body` on each thread of a parallel region, and returns how many the runtime gave it. If that is
  /// not `threads`, nothing has run.
  int (*parallel)(int threads, void (*body)(void* context, size_t thread), void* context);
  /// Inside `body`, as are the next two: passes this many barriers.
  void (*barriers)(size_t count);
  /// `omp for`, without its barrier.
  void (*loop)(enum NumawiseOpenMpSchedule schedule, size_t count, void (*body)(void* context, size_t index),
               void* context);
  /// One thread calls `before` and submits a task for each index. All have run when it returns.
  void (*tasks)(size_t count, void (*before)(void* context, size_t index), void* before_context,
                void (*task)(void* context, size_t index, size_t thread), void* task_context);
  /// Ends the runtime's idle threads, which would otherwise go on spinning.
  void (*dismiss_threads)(void);
  /// The path of the library that provides the runtime, or null.
  const char* (*library)(void);
};
