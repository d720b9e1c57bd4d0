/* The pools of compute libraries, such as OpenBLAS.
 *
 * A pool works while its caller waits for the library, and is idle otherwise. So each pool has the list to
 * itself from entry 1 on, and takes no entry away from the program's own workers. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/shim.h"

enum { MAX_POOLS = 8 };

typedef struct {
  const char* module; /* Only compared, since the library may be gone. */
  size_t created;
  size_t living;
} Pool;

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static Pool pools[MAX_POOLS];
static bool was_forked;

void reset_pools_after_fork(void) {
  pools_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  for (int pool = 0; pool < MAX_POOLS; ++pool) pools[pool] = (Pool){0};
  was_forked = true;
}

bool is_in_process_pool(const Settings* config) {
  if (was_forked) return true;
  if (config->is_commands_process) return false;
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/exe", getppid());
  struct stat own;
  struct stat parents;
  const int saved = errno;
  const bool is_copy = stat("/proc/self/exe", &own) == 0 && stat(path, &parents) == 0 &&
                       own.st_dev == parents.st_dev && own.st_ino == parents.st_ino;
  errno = saved;
  return is_copy;
}

static int find_pool(const char* module) {
  int unused = MAX_POOLS - 1; /* Further libraries share the last. */
  for (int pool = MAX_POOLS - 1; pool >= 0; --pool) {
    if (pools[pool].living == 0) unused = pool;
    if (pools[pool].living > 0 && pools[pool].module == module) return pool;
  }
  return unused;
}

int join_pool(const Settings* config, const char* module, int* slot) {
  pthread_mutex_lock(&pools_lock);
  const int index = find_pool(module);
  Pool* pool = &pools[index];
  if (pool->living == 0) *pool = (Pool){.module = module};
  ++pool->living;
  *slot = (int)(++pool->created % config->count);
  pthread_mutex_unlock(&pools_lock);
  return index;
}

void leave_pool(int pool) {
  pthread_mutex_lock(&pools_lock);
  --pools[pool].living;
  pthread_mutex_unlock(&pools_lock);
}
