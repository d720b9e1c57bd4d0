/* What all the libraries that are preloaded into a program share. */
#ifndef NUMAWISE_CHANNEL_PRELOADING_H
#define NUMAWISE_CHANNEL_PRELOADING_H

/* Marks a function that replaces another library's. Everything else is hidden. */
#define INTERPOSED __attribute__((visibility("default")))
/* The general model may allocate on first use, which malloc, a signal handler and a child of vfork must not.
 */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/* AddressSanitizer's shared runtime refuses to start behind a preloaded library, unless its options have
 * this. It fears one that does not pass malloc on to it. Put it last, where it overrides others. */
#define NUMAWISE_ASAN_OPTION "verify_asan_link_order=0"

#endif
