/* What generated C code offers to the library. It is installed, since users' kernels are compiled against it.
 */
#ifndef NUMAWISE_KERNELS_COMPILED_H
#define NUMAWISE_KERNELS_COMPILED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMAWISE_MOST_ARRAYS = 8 };

struct NumawiseOperands {
  char* arrays[NUMAWISE_MOST_ARRAYS]; /* Each starts on a line of 64 bytes. */
  const double* scalars;
  /* For a gathered array, which is given whole: its length, and where this thread's part of the loop begins.
   */
  uint64_t gathered_elements;
  uint64_t first_index;
};

/* Runs the loop `sweeps` times over `lines` lines of each array. A loop that only reads returns the wrapping
 * sum of the bit patterns that it read, a reduction the bits of its sum as a double, and any other 0. */
typedef uint64_t NumawiseLoop(const struct NumawiseOperands* operands, size_t lines, size_t sweeps);

/* What [random] means at an index of the loop: cheap, and without a pattern that a prefetcher could follow.
 */
static inline uint64_t numawise_random_index(uint64_t index, uint64_t elements) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32U) * 0xd1342543de82ef95U;
  return (uint64_t)((__uint128_t)bits * elements >> 64U);
}

struct NumawiseCompiledVariant {
  const char* suffix; /* NULL ends a list. */
  NumawiseLoop* loop;
};

struct NumawiseCompiledKernel {
  const char* name;
  const char* source; /* The kernel file. */
  const struct NumawiseCompiledVariant* in_double;
  const struct NumawiseCompiledVariant* in_single;
};

/* The built-in kernels, up to one without a name. */
extern const struct NumawiseCompiledKernel numawise_built_in_kernels[];

#ifdef __cplusplus
}
#endif

#endif
