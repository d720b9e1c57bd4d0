/* Executes 2 * argv[1] instructions in a loop, and a fixed few thousand around it. aarch64 only. */
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  unsigned long count = strtoul(argv[1], NULL, 10);
#ifdef __aarch64__
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(count) : : "cc");
#endif
  return count == 0 ? 0 : 1;
}
