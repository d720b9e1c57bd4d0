#ifndef NUMAWISE_SHIM_OWN_TOOLS_H
#define NUMAWISE_SHIM_OWN_TOOLS_H

#include <stdbool.h>

/* Whether the program is topo, pin, perfctr or bench. Like a runtime, they place their threads themselves. */
bool is_own_tool(void);

#endif
