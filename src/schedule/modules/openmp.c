// The only code that needs an OpenMP runtime. A runtime reads OMP_PROC_BIND as it is loaded and binds the
// process, so bench does not link one, and loads this module when it has put such variables aside.

#include "schedule/openmp_module.h"

#ifdef _OPENMP

#include <dlfcn.h>
#include <omp.h>

static int parallel(int threads, void (*body)(void* context, size_t thread), void* context) {
  int given = 0;
#pragma omp parallel num_threads(threads)
  {
    if (omp_get_thread_num() == 0) given = omp_get_num_threads();
    if (omp_get_num_threads() == threads) body(context, (size_t)omp_get_thread_num());
  }
  return given;
}

static void barriers(size_t count) {
  for (size_t passed = 0; passed < count; ++passed) {
#pragma omp barrier
  }
}

static void loop(enum NumawiseOpenMpSchedule schedule, size_t count, void (*body)(void*, size_t),
                 void* context) {
  static const omp_sched_t kinds[] = {omp_sched_static, omp_sched_static, omp_sched_dynamic,
                                      omp_sched_guided};
  omp_set_schedule(kinds[schedule], schedule == NUMAWISE_STATIC ? 0 : 1);
#pragma omp for schedule(runtime) nowait
  for (size_t index = 0; index < count; ++index) body(context, index);
}

static void tasks(size_t count, void (*before)(void*, size_t), void* before_context,
                  void (*task)(void*, size_t, size_t), void* task_context) {
#pragma omp single
  for (size_t index = 0; index < count; ++index) {
    before(before_context, index);
#pragma omp task
    task(task_context, index, (size_t)omp_get_thread_num());
  }
}

static void dismiss_threads(void) { omp_pause_resource_all(omp_pause_soft); }

static const char* library(void) {
  Dl_info found;
  return dladdr((void*)omp_get_thread_num, &found) != 0 ? found.dli_fname : NULL;
}

const struct NumawiseOpenMp numawise_openmp = {parallel, barriers, loop, tasks, dismiss_threads, library};

#endif
