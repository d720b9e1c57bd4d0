/* Spends a half, three tenths and a fifth of its time in three functions. usage: functions MILLIONS_OF_STEPS
 */
#include <stdlib.h>

static volatile double sink;

static inline __attribute__((always_inline)) double inlined_steps(double value, long steps) {
  for (long step = 0; step < steps; ++step) value = value * 0.999 + 1.5; /* inlined line */
  return value;
}

__attribute__((noinline)) double half(long steps) {
  double value = sink;
  for (long step = 0; step < 5 * steps; ++step) value = value * 0.998 + 1.5; /* hot line */
  return value;
}

__attribute__((noinline)) double three_tenths(long steps) { return inlined_steps(sink, 3 * steps); }

/* With OpenMP, all its time is in the body of the directive. */
__attribute__((noinline)) static double fifth(long steps) {
  double value = sink;
#ifdef _OPENMP
#pragma omp parallel num_threads(1)
#endif
  {
    double own = value;
    for (long step = 0; step < 2 * steps; ++step) own = own * 0.997 + 1.5;
    value = own;
  }
  return value;
}

__attribute__((noinline)) double caller(long steps) {
  const double first = half(steps);
  return first + three_tenths(steps);
}

int main(int count, char** arguments) {
  const long steps = 500000L * (count > 1 ? atoi(arguments[1]) : 1);
  for (int round = 0; round < 2; ++round) {
    sink = caller(steps);
    sink = fifth(steps);
  }
  return 0;
}
