#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/shim.h"

enum { MAX_NAMES_BYTES = 4096 };

/* Static, so that starting up needs no allocator: that may be the library which starts the first thread. */
static int list[NUMAWISE_PIN_MAX_ENTRIES];
static char workers[MAX_NAMES_BYTES];
static char helpers[MAX_NAMES_BYTES];
static Settings config = {.cpus = list, .worker_libraries = workers, .helper_libraries = helpers};
static bool is_set_up;
static bool is_active;
static bool has_started;

void* next_function(const char* name, const char* version) {
  void* function = version != NULL ? dlvsym(RTLD_NEXT, name, version) : NULL;
  return function != NULL ? function : dlsym(RTLD_NEXT, name);
}

static const char* variable(const char* name) {
  const char* value = getenv(name);
  return value != NULL ? value : "";
}

/* Keeps the CPUs that `current` allows, so that an inner taskset narrows the list. */
static bool read_list(const Mask* current) {
  for (const char* at = variable(NUMAWISE_PIN_CPUS);
       *at != '\0' && config.count < NUMAWISE_PIN_MAX_ENTRIES;) {
    char* end = NULL;
    const long cpu = strtol(at, &end, 10);
    if (end == at || cpu < 0 || cpu >= MAX_CPUS) return false;
    if (mask_has(current, (int)cpu)) {
      list[config.count++] = (int)cpu;
      mask_add(&config.whole, (int)cpu);
    }
    at = *end == ',' ? end + 1 : end;
  }
  /* If the mask has CPUs outside the list, something else has taken over the pinning. */
  return masks_equal(&config.whole, current);
}

static void set_up(void) {
  const int saved = errno;
  set_up_threads();
  set_up_main_thread();
  set_up_processes();
  Mask current;
  is_active = read_mask(0, &current) && read_list(&current);
  if (is_active) {
    config.main_now = strcmp(variable(NUMAWISE_PIN_MAIN), "now") == 0;
    config.is_commands_process = strtol(variable(NUMAWISE_PIN_PROCESS), NULL, 10) == getpid();
    config.skip_mask = strtoull(variable(NUMAWISE_PIN_SKIP), NULL, 16);
    /* Copies, since programs that change their title in ps overwrite their environment. */
    memccpy(workers, variable(NUMAWISE_PIN_WORKERS), '\0', sizeof workers - 1);
    memccpy(helpers, variable(NUMAWISE_PIN_HELPERS), '\0', sizeof helpers - 1);
    set_up_records();
    set_up_counter_requests(&config);
    reset_slots(&config);
  }
  errno = saved;
  __atomic_store_n(&is_set_up, true, __ATOMIC_RELEASE);
}

const Settings* settings(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  /* ThreadSanitizer's pthread_once() would crash in a thread that has not reached its start routine. */
  if (!__atomic_load_n(&is_set_up, __ATOMIC_ACQUIRE)) pthread_once(&once, set_up);
  return is_active ? &config : NULL;
}

bool program_has_started(void) { return has_started; }

__attribute__((constructor)) static void on_load(void) {
  if (settings() != NULL && config.main_now) pin_main_thread(&config, false);
  has_started = true;
}
