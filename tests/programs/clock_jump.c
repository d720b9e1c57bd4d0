/* Preloaded, it makes each perf_event_open take two days on the monotonic clock, and say "opened" on stderr.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>

/* The C library's declarations have reserved names for the parameters. */
int leaping_clock(clockid_t clock, struct timespec* now) __asm__("clock_gettime");
long telling_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");

static long days;

long telling_call(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_perf_event_open) {
    days += 2;
    fputs("opened\n", stderr);
  }
  long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return real(number, a, b, c, d, e, f);
}

int leaping_clock(clockid_t clock, struct timespec* now) {
  const int result = (int)telling_call(SYS_clock_gettime, clock, (long)now, 0, 0, 0, 0);
  if (clock == CLOCK_MONOTONIC) now->tv_sec += days * 86400;
  return result;
}
