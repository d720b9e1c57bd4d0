/* Spends its time where unwinding is hard, each time below a function whose name begins with "via". */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;
static volatile int array_length = 16;

__attribute__((noinline)) static void spin(void) {
  for (long step = 0; step < 15000000; ++step) sink = sink * 0.5 + 1;
}

__attribute__((noinline)) static void via_vdso(void) {
  struct timespec now;
  for (int call = 0; call < 2000000; ++call) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

__attribute__((noinline)) static void via_plt(void) {
  for (int call = 0; call < 40000000; ++call) sink = abs(call);
}

static void on_signal(int number) {
  spin();
  sink = number;
}

__attribute__((noinline)) static void via_signal(void) {
  signal(SIGUSR1, on_signal);
  sink = raise(SIGUSR1);
}

/* GCC finds this function's caller by an expression, not by an offset. */
__attribute__((noinline)) static void via_aligned_stack(void) {
  _Alignas(64) volatile char aligned[64];
  volatile char variable[array_length];
  aligned[0] = variable[0] = 1;
  spin();
  sink = aligned[0] + variable[0];
}

int main(void) {
  via_vdso();
  via_plt();
  via_signal();
  via_aligned_stack();
  return sink < 0;
}
