#include <pthread.h>

#include "shim/protocol.h"
#include "shim/shim.h"

static pthread_mutex_t lock;
static unsigned threads_in_slot[NUMAWISE_PIN_MAX_ENTRIES];
static size_t openmp_threads;
/* Where the search for a free entry starts. Without it, a worker that ends before the next is created would
 * hand on its entry, and the map would differ from run to run. */
static size_t next_slot;

void reset_slots(const Settings* config) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  for (size_t slot = 0; slot < config->count; ++slot) threads_in_slot[slot] = slot == 0 ? 1 : 0;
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

/* The runtime puts its n-th thread on entry n; counting that keeps later workers off those CPUs. */
int take_openmp_slot(const Settings* config) {
  pthread_mutex_lock(&lock);
  const size_t slot = ++openmp_threads % config->count;
  ++threads_in_slot[slot];
  pthread_mutex_unlock(&lock);
  return (int)slot;
}

void release_slot(int slot, Role role) {
  if (slot == NO_SLOT) return;
  pthread_mutex_lock(&lock);
  --threads_in_slot[slot];
  if (role == ROLE_OPENMP) --openmp_threads;
  pthread_mutex_unlock(&lock);
}

void restart_slot_order(void) {
  pthread_mutex_lock(&lock);
  next_slot = 0;
  pthread_mutex_unlock(&lock);
}
