/* For our own tools, when one of them is the pinned program. */
#include "shim/own_tools.h"

#include <sched.h>

#include "shim/shim.h"

static bool has_been_released;

bool is_own_tool(void) { return has_been_released; }

/* A tool chooses among all of the list's CPUs, so its main thread gets them back and keeps them. To the rest
 * of the shim that is the program's own choice, as is every mask that the tool sets afterwards. */
INTERPOSED void numawise_pin_release_main_thread(void) {
  const Settings* config = settings();
  if (config == NULL) return;
  has_been_released = true;
  pin_main_thread(config, true); /* That happens once at most, so no worker causes it later. */
  sched_setaffinity(0, sizeof config->whole, config->whole.sets);
}
