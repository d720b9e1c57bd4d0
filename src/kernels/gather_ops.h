/* What vector_ops.h lacks for loops whose lanes are not side by side. For the sets that have the
 * instructions:
 *
 *   gather_SET(array, index, elements)  the elements at the random places of index, index + 1 and so on
 *   load_lines_SET(p, lanes)            the first element of so many lines, and zeros in the other lanes
 *   store_lines_SET(p, lanes, value)    the reverse */
#ifndef NUMAWISE_KERNELS_GATHER_OPS_H
#define NUMAWISE_KERNELS_GATHER_OPS_H

#include "kernels/vector_ops.h"

#define INLINED static inline __attribute__((always_inline))
#define LINE_ELEMENTS (64 / ELEMENT_BYTES)
#define PLACE(lane) ((long long)numawise_random_index(index + (lane), elements))

#if defined(__x86_64__)

/* Arrays may have more than 2^31 elements, so random places are 64 bits wide in either precision. */
TARGET_avx INLINED __m256i four_places(uint64_t index, uint64_t elements) {
  return _mm256_set_epi64x(PLACE(3), PLACE(2), PLACE(1), PLACE(0));
}

TARGET_avx INLINED real_avx gather_avx(const element* array, uint64_t index, uint64_t elements) {
#if ELEMENT_BYTES == 4
  return _mm256_set_m128(_mm256_i64gather_ps(array, four_places(index + 4, elements), 4),
                         _mm256_i64gather_ps(array, four_places(index, elements), 4));
#else
  return _mm256_i64gather_pd(array, four_places(index, elements), 8);
#endif
}

TARGET_avx INLINED real_avx load_lines_avx(const element* p, size_t lanes) {
#if ELEMENT_BYTES == 4
  const bits_avx lane = {0, 1, 2, 3, 4, 5, 6, 7};
#else
  const bits_avx lane = {0, 1, 2, 3};
#endif
  return BY_PRECISION(_mm256_mask_i32gather_ps, _mm256_mask_i64gather_pd)(
      (real_avx){0}, p, (__m256i)(lane * LINE_ELEMENTS), (real_avx)(lane < (element_bits)lanes),
      ELEMENT_BYTES);
}

TARGET_avx512 INLINED __m512i eight_places(uint64_t index, uint64_t elements) {
  return _mm512_set_epi64(PLACE(7), PLACE(6), PLACE(5), PLACE(4), PLACE(3), PLACE(2), PLACE(1), PLACE(0));
}

TARGET_avx512 INLINED real_avx512 gather_avx512(const element* array, uint64_t index, uint64_t elements) {
#if ELEMENT_BYTES == 4
  const __m256 low = _mm512_i64gather_ps(eight_places(index, elements), array, 4);
  const __m256 high = _mm512_i64gather_ps(eight_places(index + 8, elements), array, 4);
  return (real_avx512)_mm512_insertf64x4(_mm512_castpd256_pd512((__m256d)low), (__m256d)high, 1);
#else
  return _mm512_i64gather_pd(eight_places(index, elements), array, 8);
#endif
}

TARGET_avx512 INLINED __m512i line_starts(void) {
#if ELEMENT_BYTES == 4
  const bits_avx512 lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#else
  const bits_avx512 lane = {0, 1, 2, 3, 4, 5, 6, 7};
#endif
  return (__m512i)(lane * LINE_ELEMENTS);
}

#define FIRST_LANES(lanes) ((BY_PRECISION(__mmask16, __mmask8))((1U << (lanes)) - 1))

TARGET_avx512 INLINED real_avx512 load_lines_avx512(const element* p, size_t lanes) {
  return BY_PRECISION(_mm512_mask_i32gather_ps, _mm512_mask_i64gather_pd)(
      (real_avx512){0}, FIRST_LANES(lanes), line_starts(), p, ELEMENT_BYTES);
}

TARGET_avx512 INLINED void store_lines_avx512(element* p, size_t lanes, real_avx512 value) {
  BY_PRECISION(_mm512_mask_i32scatter_ps, _mm512_mask_i64scatter_pd)
  (p, FIRST_LANES(lanes), line_starts(), value, ELEMENT_BYTES);
}

#elif defined(HAVE_sve)

#define AS_BITS_sve BY_PRECISION(svreinterpret_u32_f32, svreinterpret_u64_f64)
#define FIRST_LANES(lanes) BY_PRECISION(svwhilelt_b32_u64, svwhilelt_b64_u64)(0, lanes)
#define LINE_STARTS BY_PRECISION(svindex_u32, svindex_u64)(0, LINE_ELEMENTS)

TARGET_sve INLINED svuint64_t places_sve(uint64_t index, uint64_t elements) {
  uint64_t places[32]; /* For the longest vectors that SVE allows. */
  for (uint64_t lane = 0; lane < svcntd(); ++lane) places[lane] = (uint64_t)PLACE(lane);
  return svld1_u64(svptrue_b8(), places);
}

TARGET_sve INLINED real_sve gather_sve(const element* array, uint64_t index, uint64_t elements) {
#if ELEMENT_BYTES == 4
  const uint32_t* bits = (const uint32_t*)array;
  const svuint64_t low = svld1uw_gather_u64index_u64(svptrue_b8(), bits, places_sve(index, elements));
  const svuint64_t high =
      svld1uw_gather_u64index_u64(svptrue_b8(), bits, places_sve(index + svcntd(), elements));
  return svreinterpret_f32_u32(svuzp1_u32(svreinterpret_u32_u64(low), svreinterpret_u32_u64(high)));
#else
  return svld1_gather_u64index_f64(svptrue_b8(), array, places_sve(index, elements));
#endif
}

TARGET_sve INLINED real_sve load_lines_sve(const element* p, size_t lanes) {
  return svld1_gather_index(FIRST_LANES(lanes), p, LINE_STARTS);
}

TARGET_sve INLINED void store_lines_sve(element* p, size_t lanes, real_sve value) {
  svst1_scatter_index(FIRST_LANES(lanes), p, LINE_STARTS, value);
}

#endif

#endif
