/* The vocabulary of generated kernels, in the precision that ELEMENT_BYTES selects. For each instruction set
 * SET that the target architecture has:
 *
 *   HAVE_SET                    defined
 *   TARGET_SET, TARGET_SET_fma  attributes that let one function use it in a baseline build
 *   real_SET, bits_SET          a register of elements, and the same as integers
 *   memory_SET, memory_bits_SET those types as they are accessed in memory
 *   FMA_SET(a, b, c)            a * b + c in one instruction
 *   STREAM_SET(p, a[, b])       a non-temporal store; of two registers for the sets that Arm has
 *
 * SVE's registers have no size, so its code calls the intrinsics itself.
 *
 * Compile with -ffp-contract=off and without auto-vectorisation, so that a variant is what its name says. */
#ifndef NUMAWISE_KERNELS_VECTOR_OPS_H
#define NUMAWISE_KERNELS_VECTOR_OPS_H

#include "kernels/compiled.h"

#if ELEMENT_BYTES == 4
typedef float element;
typedef uint32_t element_bits;
#define BY_PRECISION(single, twice) single
#else
typedef double element;
typedef uint64_t element_bits;
#define BY_PRECISION(single, twice) twice
#endif

/* Hides where a pointer points. The compiler can then neither drop repeated sweeps, nor turn a copy into
 * memcpy, nor switch to indexed addresses, which cost Intel cores an address unit. */
#define OPAQUE(pointer) __asm__ volatile("" : "+r"(pointer))

#define VECTOR_TYPES(set, bytes)                                               \
  typedef element real_##set __attribute__((vector_size(bytes)));              \
  typedef element_bits bits_##set __attribute__((vector_size(bytes)));         \
  typedef element memory_##set __attribute__((vector_size(bytes), may_alias)); \
  typedef element_bits memory_bits_##set __attribute__((vector_size(bytes), may_alias))

static inline uint64_t bits_of(double sum) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &sum, sizeof bits);
  return bits;
}

#define HAVE_scalar
#define TARGET_scalar
typedef element real_scalar;
typedef element_bits bits_scalar;
/* Volatile keeps neighbouring accesses from being merged into wider ones. */
typedef volatile element memory_scalar;
typedef volatile element_bits memory_bits_scalar __attribute__((may_alias));
#define FMA_scalar BY_PRECISION(__builtin_fmaf, __builtin_fma)

#if defined(__x86_64__)
#include <immintrin.h>

/* Hides a register's value, so that repeated work on it is not merged. */
#define OPAQUE_VALUE(value) __asm__ volatile("" : "+v"(value))
#define FINISH_STREAMING() _mm_sfence()

/* The only scalar non-temporal store that every x86-64 CPU has takes an integer register. Given its
 * intrinsic, clang notices that the value is not an integer and makes a regular store of it. */
#define STREAM_ELEMENT(p, a) __asm__ volatile("movnti %1, %0" : "=m"(*(p)) : "r"(a))
#define TARGET_scalar_fma __attribute__((target("fma")))
#define STREAM_scalar(p, a, b) \
  STREAM_ELEMENT(p, a);        \
  STREAM_ELEMENT((p) + 1, b)

#define HAVE_sse
#define TARGET_sse
#define TARGET_sse_fma __attribute__((target("fma")))
VECTOR_TYPES(sse, 16);
#define FMA_sse BY_PRECISION(_mm_fmadd_ps, _mm_fmadd_pd)
#define STREAM_sse BY_PRECISION(_mm_stream_ps, _mm_stream_pd)

#define HAVE_avx
#define TARGET_avx __attribute__((target("avx2")))
#define TARGET_avx_fma __attribute__((target("avx2,fma")))
VECTOR_TYPES(avx, 32);
#define FMA_avx BY_PRECISION(_mm256_fmadd_ps, _mm256_fmadd_pd)
#define STREAM_avx BY_PRECISION(_mm256_stream_ps, _mm256_stream_pd)

#define HAVE_avx512
#if defined(__clang__) /* It would otherwise be free to split the vectors in two. */
#define TARGET_avx512 __attribute__((target("avx512f"), min_vector_width(512)))
#else
#define TARGET_avx512 __attribute__((target("avx512f")))
#endif
#define TARGET_avx512_fma TARGET_avx512
VECTOR_TYPES(avx512, 64);
#define FMA_avx512 BY_PRECISION(_mm512_fmadd_ps, _mm512_fmadd_pd)
#define STREAM_avx512 BY_PRECISION(_mm512_stream_ps, _mm512_stream_pd)

#elif defined(__aarch64__)
#include <arm_neon.h>

#define OPAQUE_VALUE(value) __asm__ volatile("" : "+w"(value))
#define FINISH_STREAMING() __asm__ volatile("dmb ishst" ::: "memory")

#define TARGET_scalar_fma
#define STREAM_scalar(p, a, b)                                                                        \
  __asm__ volatile(BY_PRECISION("stnp %s1, %s2, [%0]", "stnp %d1, %d2, [%0]")::"r"(p), "w"(a), "w"(b) \
                   : "memory")

#define HAVE_neon
#define TARGET_neon
#define TARGET_neon_fma
VECTOR_TYPES(neon, 16);
#define FMA_neon(a, b, c) BY_PRECISION(vfmaq_f32, vfmaq_f64)((c), (a), (b))
#define STREAM_neon(p, a, b) __asm__ volatile("stnp %q1, %q2, [%0]" ::"r"(p), "w"(a), "w"(b) : "memory")

/* Users' kernels are compiled on the node, and gcc before 10 has no SVE. */
#if __has_include(<arm_sve.h>)
#include <arm_sve.h>
#define HAVE_sve
#endif
#if defined(__clang__)
#define TARGET_sve __attribute__((target("sve")))
#else
#define TARGET_sve __attribute__((target("+sve")))
#endif
#define TARGET_sve_fma TARGET_sve
#define real_sve BY_PRECISION(svfloat32_t, svfloat64_t)
#define bits_sve BY_PRECISION(svuint32_t, svuint64_t)
#define SPLAT_sve BY_PRECISION(svdup_n_f32, svdup_n_f64)
#define SPLAT_BITS_sve BY_PRECISION(svdup_n_u32, svdup_n_u64)

#else
#error "numawise has kernels for x86-64 and aarch64 only"
#endif

#endif
