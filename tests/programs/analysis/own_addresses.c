/* Samples its own loops with a timer, and prints the registers and where its arrays are.
 * usage: own_addresses ELEMENTS SAMPLES_FOR_EACH_LOOP, where ELEMENTS is a power of two up to 2^22. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

enum { MOST_ELEMENTS = 1 << 22, MOST_SAMPLES = 4096, GAP = 4096 };

struct Node {
  struct Node* next;
};

double *a, *b, *c, fixed[MOST_ELEMENTS];
int* indices;
struct Node* nodes;
volatile double result;

#define LOOP __attribute__((noinline)) void

LOOP triad(long n) {
  double* restrict to = a;
  const double* restrict left = b, * restrict right = c;
  for (long i = 0; i < n; ++i) to[i] = left[i] + 3 * right[i];
}

LOOP stencil(long n) {
  for (int i = 1; i < n - 1; ++i) a[i] = b[i - 1] + b[i + 1];
}

LOOP backwards(long n) {
  for (long i = n - 1; i >= 0; i -= 8) a[i] = b[i];
}

LOOP in_static_array(long n) {
  for (long i = 0; i < n; ++i) fixed[i] += b[i];
}

LOOP gather(long n) {
  double* restrict to = a;
  const double* restrict from = b;
  for (long i = 0; i < n; ++i) to[i] = from[indices[i]];
}

LOOP at_random(long n) {
  static unsigned long state = 1;
  unsigned long random = state;
  double sum = 0;
  for (long i = 0; i < n; ++i) {
    random = random * 6364136223846793005 + 1;
    sum += b[(random >> 33) & (n - 1)];
  }
  state = random;
  result = sum;
}

LOOP chase(long n) {
  const struct Node* node = nodes;
  for (long i = 0; i < n; ++i) node = node->next;
  result = node == nodes;
}

static unsigned long samples[MOST_SAMPLES][33];
static volatile int taken, wanted;

static void take_sample(int number, siginfo_t* details, void* context) {
  (void)number, (void)details;
  if (taken >= wanted) return;
  const mcontext_t* machine = &((ucontext_t*)context)->uc_mcontext;
  unsigned long* sample = samples[taken];
#ifdef __aarch64__
  sample[0] = machine->pc;
  memcpy(sample + 1, machine->regs, sizeof machine->regs);
  sample[32] = machine->sp;
#else
  static const int names[] = {REG_RIP, REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                              REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  for (int i = 0; i < 17; ++i) sample[i] = machine->gregs[names[i]];
#endif
  ++taken;
}

static void* array(const char* name, void* start, size_t bytes) {
  if (start == NULL) start = malloc(bytes + GAP);
  printf("array %s %lx %zx\n", name, (unsigned long)start, bytes);
  return memset(start, 0, bytes);
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const long n = strtol(arguments[1], NULL, 10);
  printf("main %lx\n", (unsigned long)main);
  a = array("a", NULL, n * sizeof *a);
  b = array("b", NULL, n * sizeof *b);
  c = array("c", NULL, n * sizeof *c);
  array("fixed", fixed, n * sizeof *fixed);
  indices = array("indices", NULL, n * sizeof *indices);
  nodes = array("nodes", NULL, n * sizeof *nodes);
  for (long i = 0; i < n; ++i) {
    indices[i] = (int)((i * 1664525 + 1013904223) & (n - 1));
    nodes[i].next = &nodes[indices[i]];
  }

  const struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  void (*const loops[])(long) = {triad, stencil, backwards, in_static_array, gather, at_random, chase};
  for (size_t loop = 0; loop < sizeof loops / sizeof *loops; ++loop) {
    wanted += (int)strtol(arguments[2], NULL, 10);
    while (taken < wanted) loops[loop](n);
  }
  for (int sample = 0; sample < taken; ++sample) {
    printf("sample");
    for (int i = 0; i < 33; ++i) printf(" %lx", samples[sample][i]);
    printf("\n");
  }
  return 0;
}
