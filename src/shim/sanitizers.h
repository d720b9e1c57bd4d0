/* AddressSanitizer's shared runtime refuses to start behind a preloaded library, unless it is given an
 * option. Its worry is a library that replaces malloc, which the shim does not. */
#ifndef NUMAWISE_SHIM_SANITIZERS_H
#define NUMAWISE_SHIM_SANITIZERS_H

#include <stddef.h>

/* It goes last in ASAN_OPTIONS, where it overrides the others. */
#define NUMAWISE_ASAN_OPTION "verify_asan_link_order=0"

/* The bytes for a copy of a new process's environment that has the option; 0 if it needs no such copy. */
size_t room_for_asan_option(char* const environment[]);
/* Makes that copy in `room`, and writes no other memory, since it also runs in children of vfork. */
char* const* with_asan_option(char* const environment[], void* room);

#endif
