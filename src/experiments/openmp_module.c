// The only code that needs an OpenMP runtime. A runtime reads OMP_PROC_BIND as it is loaded and binds the
// process, so bench does not link one, and loads this module when it has put such variables aside.

#include "experiments/openmp_module.h"

#ifdef _OPENMP

#include <dlfcn.h>
#include <omp.h>

static int parallel(int threads, void (*body)(void* context, int thread), void* context) {
  int given = 0;
#pragma omp parallel num_threads(threads)
  {
    if (omp_get_thread_num() == 0) given = omp_get_num_threads();
    if (omp_get_num_threads() == threads) body(context, omp_get_thread_num());
  }
  return given;
}

static void barriers(size_t count) {
  for (size_t passed = 0; passed < count; ++passed) {
#pragma omp barrier
  }
}

static void dismiss_threads(void) { omp_pause_resource_all(omp_pause_soft); }

static const char* library(void) {
  Dl_info found;
  return dladdr((void*)omp_get_thread_num, &found) != 0 ? found.dli_fname : NULL;
}

const struct NumawiseOpenMp numawise_openmp = {parallel, barriers, dismiss_threads, library};

#endif
