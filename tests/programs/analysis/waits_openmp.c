/* usage: waits_openmp FAULT [SECONDS]. Two OpenMP threads repeat a step that has that fault. Also C++. */
#include <omp.h>

#include "own_clocks.h"

#define STEP __attribute__((noinline)) static void

static const double unit = 0.002;
static double ends[2][2];
static omp_lock_t lock;

static double timed_work(double seconds) {
  const double start = now();
  return work(seconds) - start;
}

STEP healthy(void) {
#pragma omp parallel /* even */
  ends[0][omp_get_thread_num()] = work(2 * unit);
  planted.imbalance += apart(ends[0]);
}

STEP prepare(void) {
  const double start = now();
  planted.serial += work(2 * unit) - start; /* by one thread */
}

STEP serial(void) {
  prepare();
  healthy();
}

/* The region is the last statement and shares no local variable, so the runtime gets a tail call. */
STEP lopsided(void) {
#pragma omp parallel for schedule(static) /* uneven */
  for (int i = 0; i < 2; ++i) ends[0][i] = timed_work(i == 0 ? unit / 2 : 5 * unit);
}

STEP imbalance(void) {
  lopsided();
  planted.imbalance += apart(ends[0]);
}

/* Each thread has the same work in all. */
STEP barriers(void) {
#pragma omp parallel /* two phases */
  {
    const int own = omp_get_thread_num();
    ends[0][own] = work(own == 0 ? 3 * unit : unit);
#pragma omp barrier
    ends[1][own] = work(own == 0 ? unit : 3 * unit);
  }
  planted.imbalance += apart(ends[0]) + apart(ends[1]);
}

STEP single(void) {
#pragma omp parallel /* with single */
  {
#pragma omp single
    prepare();
    ends[0][omp_get_thread_num()] = work(2 * unit);
  }
  planted.imbalance += apart(ends[0]);
}

STEP critical(void) {
  double waited = 0;
#pragma omp parallel reduction(+ : waited)
  for (int i = 0; i < 8; ++i) {
    const double before = work(unit / 2);
#pragma omp critical /* contended section */
    {
      waited += now() - before;
      ends[0][omp_get_thread_num()] = work(unit);
    }
  }
  planted.locks += waited;
  planted.imbalance += apart(ends[0]);
}

STEP locks(void) {
  double waited = 0;
#pragma omp parallel reduction(+ : waited)
  for (int i = 0; i < 8; ++i) {
    const double before = work(unit / 2);
    omp_set_lock(&lock); /* contended lock */
    waited += now() - before;
    ends[0][omp_get_thread_num()] = work(unit);
    omp_unset_lock(&lock);
  }
  planted.locks += waited;
  planted.imbalance += apart(ends[0]);
}

/* The twin of critical, with the work outside. */
STEP brief_critical(void) {
#pragma omp parallel
  for (int i = 0; i < 8; ++i) {
    const double end = work(unit);
#pragma omp critical(brief)
    ends[0][omp_get_thread_num()] = end;
  }
  planted.imbalance += apart(ends[0]);
}

/* All of them run while the threads are at a barrier. */
STEP tasks(void) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 40; ++i) {
#pragma omp task
    work(unit / 4);
  }
}

STEP nested(void) {
#pragma omp parallel /* outer */
  {
    const int outer = omp_get_thread_num();
#pragma omp parallel
    {
#pragma omp barrier
      ends[0][outer] = timed_work(outer == 0 ? unit : 4 * unit);
    }
  }
  planted.imbalance += apart(ends[0]);
}

STEP sleeping(void) {
  double slept = 0;
#pragma omp parallel reduction(+ : slept)
  {
    slept += doze(unit);
    ends[0][omp_get_thread_num()] = work(omp_get_thread_num() == 0 ? unit / 2 : 5 * unit);
  }
  planted.blocked += slept;
  planted.imbalance += apart(ends[0]);
}

STEP tiny(void) {
  for (int i = 0; i < 100; ++i) {
#pragma omp parallel /* too short */
    __asm__ volatile("");
  }
}

STEP chunks(void) {
#pragma omp parallel for schedule(monotonic : dynamic) /* one by one */
  for (int i = 0; i < 100000; ++i) __asm__ volatile("");
}

STEP endless(void) {
#pragma omp parallel /* never ends */
  if (omp_get_thread_num() == 0) {
    work(0.2);
    abort();
  }
}

#define NAMED(step) \
  { #step, step }

int main(int count, char** arguments) {
  static const struct {
    const char* name;
    void (*run)(void);
  } steps[] = {NAMED(healthy),  NAMED(serial), NAMED(imbalance), NAMED(barriers),       NAMED(single),
               NAMED(critical), NAMED(locks),  NAMED(tasks),     NAMED(brief_critical), NAMED(nested),
               NAMED(sleeping), NAMED(tiny),   NAMED(chunks),    NAMED(endless)};
  const double start = now();
  omp_set_num_threads(2);
  omp_init_lock(&lock);
  for (size_t i = 0; count > 1 && i < sizeof steps / sizeof *steps; ++i) {
    if (strcmp(arguments[1], steps[i].name) != 0) continue;
    int calls = 0;
    for (; now() < start + (count > 2 ? atof(arguments[2]) : 0.5); ++calls) steps[i].run();
    print_planted(2, now() - start);
    printf("%d\n", calls);
    return 0;
  }
  return 2;
}
