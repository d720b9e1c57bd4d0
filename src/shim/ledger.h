/* Shared memory in which the shim notes what it meant for each thread, and how each one ended.
 *
 * For pin --verify, the observer makes one ledger for all processes and names it in NUMAWISE_PIN_LEDGER.
 * Otherwise a process makes its own with its first thread, and pin --status finds that among its descriptors.
 * The program can overwrite it, so a reader trusts nothing in it. */
#ifndef NUMAWISE_SHIM_LEDGER_H
#define NUMAWISE_SHIM_LEDGER_H

#include <stdint.h>

/* The name of the memfd. Change the number with the layout. */
#define NUMAWISE_LEDGER_NAME "numawise-threads-2"
/* What a link to it in /proc reads as. */
#define NUMAWISE_LEDGER_LINK "/memfd:" NUMAWISE_LEDGER_NAME " (deleted)"

enum NumawiseRole {
  ROLE_WORKER, /* Gets an entry of the list. */
  ROLE_OPENMP, /* Its runtime binds it, following OMP_PLACES. */
  ROLE_HELPER, /* Gets the whole list. */
  ROLE_MAIN    /* Has an entry only for an observer, made when it calls exit. */
};

enum { INTENDED_WHOLE_LIST = -1, INTENDED_BY_RUNTIME = -2, LEDGER_RANGES = 8 };

struct NumawiseLedgerEntry {
  int32_t tid; /* Written last; 0 until the thread runs. */
  int32_t pid;
  int32_t role;
  int32_t intended_cpu;
  char module[96];
  int64_t started_ns; /* On the monotonic clock. */
  /* The rest is written when the thread ends, and only for an observer. */
  int64_t ended_ns;
  int64_t cpu_ns;
  uint32_t range_count;              /* 0 if the mask has too many. */
  uint16_t ranges[LEDGER_RANGES][2]; /* First and last CPU. */
};

/* Entries follow up to the end of the file. */
struct NumawiseLedger {
  /* A process that is about to exit takes a ticket, sends the observer SIGURG, and waits to be served: its
   * threads and pages are then seen one last time, however short its life. The signal goes by sigqueue(),
   * which tells it from one that the observer must pass on. */
  int32_t observer; /* 0 if there is none. */
  uint32_t tickets;
  uint32_t served;
  uint32_t used; /* Goes on counting when the ledger is full. */
};

#endif
