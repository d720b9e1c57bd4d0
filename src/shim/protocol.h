/* The environment through which a launcher instructs the shim. It is private to one installation. */
#ifndef NUMAWISE_SHIM_PROTOCOL_H
#define NUMAWISE_SHIM_PROTOCOL_H

/* CPU numbers in thread order, joined by commas. Without it the shim does nothing. */
#define NUMAWISE_PIN_CPUS "NUMAWISE_PIN_CPUS"
/* OMP_PLACES for this many entries still fits the 128 KiB that the kernel allows one variable. */
#define NUMAWISE_PIN_MAX_ENTRIES 16384
/* OMP_NUM_THREADS as pin has set it, so that an inner pin does not think that the user set it. */
#define NUMAWISE_PIN_THREADS "NUMAWISE_PIN_THREADS"
/* The id of the process that became the command. The others are its descendants. */
#define NUMAWISE_PIN_PROCESS "NUMAWISE_PIN_PROCESS"
/* "now" or "lazy". */
#define NUMAWISE_PIN_MAIN "NUMAWISE_PIN_MAIN"
/* Hexadecimal. */
#define NUMAWISE_PIN_SKIP "NUMAWISE_PIN_SKIP"
/* Starts of library file names, joined by colons. */
#define NUMAWISE_PIN_WORKERS "NUMAWISE_PIN_WORKERS"
#define NUMAWISE_PIN_HELPERS "NUMAWISE_PIN_HELPERS"

#endif
