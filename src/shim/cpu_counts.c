/* Programs and libraries count the CPUs in their mask to choose a number of threads. These functions keep
 * pinning from making that number 1: they end a temporary pin, and show OpenBLAS the whole list.
 *
 * Allocators ask for the mask while they start, and setting up may allocate, so the common path here does not
 * call settings(). */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/shim.h"

static int ask_kernel(pid_t thread, size_t size, cpu_set_t* mask) {
  const long written = syscall(SYS_sched_getaffinity, thread, size, mask);
  if (written < 0) return -1;
  memset((char*)mask + written, 0, size - (size_t)written);
  return 0;
}

/* Only OpenBLAS is told something other than its mask, since it does nothing but count. Other libraries save
 * the answer and set it again later. */
static void show_whole_list_to_blas(const void* caller, size_t size, cpu_set_t* mask) {
  if (CPU_COUNT_S(size, mask) != 1 || !is_in_library(caller, OPENBLAS_LIBRARIES ":" ANY_BLAS_LIBRARIES))
    return;
  const Settings* config = settings();
  Mask own;
  if (config == NULL || !read_mask(0, &own) || !is_mask_from_pinning(config, &own)) return;
  memcpy(mask, &config->whole, size < sizeof config->whole ? size : sizeof config->whole);
}

INTERPOSED int sched_getaffinity(pid_t thread, size_t size, cpu_set_t* mask) {
  if (thread == 0 || thread == getpid()) end_temporary_pin();
  const int status = ask_kernel(thread, size, mask);
  if (status == 0 && thread == 0) show_whole_list_to_blas(__builtin_return_address(0), size, mask);
  return status;
}

INTERPOSED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t* mask) {
  if (!pthread_equal(thread, pthread_self())) {
    static int (*_Atomic next)(pthread_t, size_t, cpu_set_t*);
    if (next == NULL) next = next_function("pthread_getaffinity_np", "GLIBC_2.3.4");
    return next(thread, size, mask);
  }
  end_temporary_pin();
  const int saved = errno;
  const int code = ask_kernel(0, size, mask) == 0 ? 0 : errno;
  errno = saved;
  return code;
}

/* libomp reads the mask by a bare system call. Just before, it looks for a tool by this standard name. */
INTERPOSED void* ompt_start_tool(unsigned version, const char* runtime);

void* ompt_start_tool(unsigned version, const char* runtime) {
  end_temporary_pin();
  void* (*next)(unsigned, const char*) = next_function("ompt_start_tool", NULL);
  return next != NULL ? next(version, runtime) : NULL;
}
