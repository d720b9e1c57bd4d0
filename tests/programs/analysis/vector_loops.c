/* Hot loops that vectors would speed up, and some that they would not.
 * usage: vector_loops LOOP SECONDS_OF_CPU_TIME. It prints the passes that it made in each second. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { IN_CACHE = 1024, IN_MEMORY = 1 << 24 };

#define LOOP __attribute__((noinline)) void

LOOP polynomial(double* restrict y, const double* restrict x, long n) {
  for (long i = 0; i < n; ++i) { /* the polynomial's loop */
    const double v = x[i];
    y[i] = ((((((v * 0.1 + 0.2) * v + 0.3) * v + 0.4) * v + 0.5) * v + 0.6) * v + 0.7) * v + 0.8;
  }
}

LOOP chain(double* restrict y, const double* restrict x, long n) {
  double v = x[0];
  for (long i = 0; i < n; ++i) v = (v * 0.5 + 0.25) * 0.5 + 0.25;
  y[0] = v;
}

LOOP chain_in_memory(double* restrict y, const double* restrict x, long n) {
  volatile double v = x[0];
  for (long i = 0; i < n; ++i) v = ((v * 0.5 + 0.25) * 0.5 + 0.25) * 0.5 + 0.25;
  y[0] = v;
}

/* Every element is in another page. */
LOOP strided(double* restrict y, const double* restrict x, long n) {
  for (long i = 0; i < n; i += 520) y[i] = ((x[i] * 0.1 + 0.2) * x[i] + 0.3) * x[i] + 0.4;
}

LOOP library(double* restrict y, const double* restrict x, long n) {
  for (long i = 0; i < n; ++i) y[i] = exp(x[i]) * sin(x[i]);
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  void (*loop)(double*, const double*, long) = polynomial;
  if (strcmp(arguments[1], "chain") == 0) loop = chain;
  if (strcmp(arguments[1], "chain_in_memory") == 0) loop = chain_in_memory;
  if (strcmp(arguments[1], "strided") == 0) loop = strided;
  if (strcmp(arguments[1], "library") == 0) loop = library;
  const long n = loop == strided ? IN_MEMORY : IN_CACHE;
  double* x = malloc(2 * n * sizeof *x);
  for (long i = 0; i < 2 * n; ++i) x[i] = 0.5;
  const double seconds = strtod(arguments[2], NULL);
  long passes = 0;
  for (const clock_t start = clock(); (double)(clock() - start) < seconds * CLOCKS_PER_SEC;) {
    for (int pass = 0; pass < 100; ++pass, ++passes) loop(x + n, x, n);
  }
  printf("%g\n", (double)passes / seconds);
  free(x);
  return 0;
}
