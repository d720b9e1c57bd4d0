/* What generated C code offers to the library. */
#ifndef NUMAWISE_KERNELS_COMPILED_H
#define NUMAWISE_KERNELS_COMPILED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the loop `sweeps` times over `lines` lines of 64 bytes in each array. The arrays start on such a line.
 * A loop that only reads returns the wrapping sum of the bit patterns that it read; any other returns 0. */
typedef uint64_t NumawiseLoop(double* const* arrays, const double* scalars, size_t lines, size_t sweeps);

struct NumawiseCompiledVariant {
  const char* name; /* NULL ends a list. */
  NumawiseLoop* loop;
};

struct NumawiseCompiledKernel {
  const char* name;
  const char* source; /* The kernel file. */
  const struct NumawiseCompiledVariant* variants;
};

/* The built-in kernels, up to a NULL. */
const struct NumawiseCompiledKernel* const* numawise_built_in_kernels(void);

#ifdef __cplusplus
}
#endif

#endif
