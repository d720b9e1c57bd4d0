/* The life of trackers: made on first use, freed with their thread, and renewed in a forked child. */
#include <errno.h>

#include "marker/library.h"

enum { MOST_SOCKETS = 1024 };

int numawise_marker_is_off;
_Thread_local Tracker* nwm_thread;
uint32_t nwm_own_turn;
bool nwm_counts_sockets;

static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static pthread_key_t thread_end;
static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;
static Tracker* sockets[MOST_SOCKETS];

void nwm_lock_sockets(void) { pthread_mutex_lock(&socket_lock); }
void nwm_unlock_sockets(void) { pthread_mutex_unlock(&socket_lock); }

static void end_thread(void* tracker) {
  nwm_thread = NULL;
  nwm_free_tracker(tracker);
}

static void before_fork(void) {
  nwm_lock_sockets();
  nwm_lock_file();
}

static void after_fork_in_parent(void) {
  nwm_unlock_file(false);
  nwm_unlock_sockets();
}

static void after_fork_in_child(void) {
  nwm_unlock_file(true);
  if (nwm_thread != NULL) nwm_inherit_tracker(nwm_thread);
  for (size_t socket = 0; socket < MOST_SOCKETS; ++socket) {
    if (sockets[socket] != NULL) nwm_inherit_tracker(sockets[socket]);
  }
  nwm_unlock_sockets();
}

static void attach(void) {
  if (!nwm_attach() || pthread_key_create(&thread_end, end_thread) != 0 ||
      pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) {
    if (nwm_header != NULL) note_call(&nwm_header->lost_calls);
    __atomic_store_n(&numawise_marker_is_off, 1, __ATOMIC_RELAXED);
    return;
  }
  const Counter* counters = (const Counter*)(nwm_header + 1);
  for (size_t i = 0; i < nwm_header->counters; ++i)
    nwm_counts_sockets |= counters[i].socket != NUMAWISE_MARKER_OF_THREAD;
}

Tracker* nwm_join(void) {
  if (__atomic_load_n(&numawise_marker_is_off, __ATOMIC_RELAXED)) return NULL;
  const int saved_errno = errno;
  pthread_once(&attach_once, attach);
  if (!numawise_marker_is_off) nwm_thread = nwm_new_tracker(NUMAWISE_MARKER_OF_THREAD);
  if (nwm_thread != NULL) pthread_setspecific(thread_end, nwm_thread);
  errno = saved_errno;
  return nwm_thread;
}

Tracker* nwm_socket_tracker(int cpu) {
  const int socket = cpu >= 0 && cpu < NUMAWISE_MARKER_MOST_CPUS ? nwm_header->socket_of_cpu[cpu] : -1;
  if (socket < 0 || socket >= MOST_SOCKETS) return NULL;
  if (sockets[socket] == NULL) sockets[socket] = nwm_new_tracker(socket);
  return sockets[socket];
}
