/* Chooses a slot for each new thread.
 *
 * A compute library such as OpenBLAS has a pool of threads, which work only while their caller waits for the
 * library. So each pool uses the list from slot 1 on, and takes no slot away from the program's own workers.
 */
#include <pthread.h>

#include "shim/shim.h"

enum { MAX_POOLS = 8 };

typedef struct {
  const char* module; /* Only compared, since the library may be gone. */
  size_t created;
  size_t living;
} Pool;

static pthread_mutex_t lock;
static unsigned threads_in_slot[NUMAWISE_PIN_MAX_ENTRIES];
static size_t openmp_threads;
static Pool pools[MAX_POOLS];
/* Where the search for a free slot starts. Without it, a worker that ends before the next is created would
 * hand on its slot, and the placement would differ from run to run. */
static size_t next_slot;

void reset_slots(const Settings* config) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  for (size_t slot = 0; slot < config->count; ++slot) threads_in_slot[slot] = slot == 0 ? 1 : 0;
  for (int pool = 0; pool < MAX_POOLS; ++pool) pools[pool] = (Pool){0};
  openmp_threads = 0;
  next_slot = 0;
}

int take_worker_slot(const Settings* config) {
  pthread_mutex_lock(&lock);
  size_t best = next_slot;
  for (size_t i = 1; i < config->count && threads_in_slot[best] > 0; ++i) {
    const size_t slot = (next_slot + i) % config->count;
    if (threads_in_slot[slot] < threads_in_slot[best]) best = slot;
  }
  ++threads_in_slot[best];
  next_slot = (best + 1) % config->count;
  pthread_mutex_unlock(&lock);
  return (int)best;
}

/* The runtime puts its n-th thread on slot n; counting that keeps later workers off those CPUs. */
int take_openmp_slot(const Settings* config) {
  pthread_mutex_lock(&lock);
  const size_t slot = ++openmp_threads % config->count;
  ++threads_in_slot[slot];
  pthread_mutex_unlock(&lock);
  return (int)slot;
}

static int find_pool(const char* module) {
  int unused = MAX_POOLS - 1; /* Further libraries share the last. */
  for (int pool = MAX_POOLS - 1; pool >= 0; --pool) {
    if (pools[pool].living == 0) unused = pool;
    if (pools[pool].living > 0 && pools[pool].module == module) return pool;
  }
  return unused;
}

int take_pool_slot(const Settings* config, const char* module, int* pool) {
  pthread_mutex_lock(&lock);
  *pool = find_pool(module);
  Pool* own = &pools[*pool];
  if (own->living == 0) *own = (Pool){.module = module};
  ++own->living;
  const size_t slot = ++own->created % config->count;
  pthread_mutex_unlock(&lock);
  return (int)slot;
}

void release_slot(int slot, Role role, int pool) {
  if (slot == NO_SLOT) return;
  pthread_mutex_lock(&lock);
  if (pool != NO_POOL) --pools[pool].living;
  if (pool == NO_POOL) --threads_in_slot[slot];
  if (role == ROLE_OPENMP) --openmp_threads;
  pthread_mutex_unlock(&lock);
}

void restart_slot_order(void) {
  pthread_mutex_lock(&lock);
  next_slot = 0;
  pthread_mutex_unlock(&lock);
}
