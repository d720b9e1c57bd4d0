#include "solvers/vector_loops.hpp"

#include <utility>

// Vectors stay inside functions that are inlined into one with the right target. None is passed by value,
// since the calling convention for that differs between targets.
#define ALWAYS_INLINE [[gnu::always_inline]] inline

namespace numawise {
namespace {

template <std::size_t Lanes>
struct Vectors {
  typedef double Aligned __attribute__((vector_size(Lanes * sizeof(double)), may_alias));
  typedef double Anywhere __attribute__((vector_size(Lanes * sizeof(double)), may_alias, aligned(8)));
};

constexpr std::ptrdiff_t line_sites = 8;

/// Every width adds in this order, so all give the same bits. `mean` comes as the neighbour in the next
/// plane.
template <int Dimensions, typename Sites>
ALWAYS_INLINE void mean_with_next(typename Sites::Aligned& mean, const double* site, std::ptrdiff_t row,
                                  std::ptrdiff_t plane) {
  using In = const typename Sites::Anywhere*;
  const typename Sites::Aligned in_plane =
      (*In(site - 1) + *In(site + 1)) + (*In(site - row) + *In(site + row));
  if constexpr (Dimensions == 3) mean = in_plane + (*In(site - plane) + mean);
  if constexpr (Dimensions == 2) mean = in_plane;
  mean *= 1.0 / (2 * Dimensions);
}

struct Scalars {
  using Aligned = double;
  using Anywhere = double;
};

template <typename Sites>
ALWAYS_INLINE void stream_out(double* to, const typename Sites::Aligned& value) {
  auto* place = reinterpret_cast<typename Sites::Aligned*>(to);
#if defined(__clang__)
  __builtin_nontemporal_store(value, place);
#elif defined(__x86_64__)
  if constexpr (sizeof value == 16) {
    asm volatile("movntpd %1, %0" : "=m"(*place) : "x"(value));
  } else {
    asm volatile("vmovntpd %1, %0" : "=m"(*place) : "v"(value));
  }
#else
  asm volatile("stnp %d1, %d2, %0" : "=Q"(*place) : "w"(value[0]), "w"(value[1]));
#endif
}

template <int Dimensions, typename Sites, RowStores Stores>
ALWAYS_INLINE void update_sites(double* to, double* from, std::ptrdiff_t row, std::ptrdiff_t plane) {
  using Out = typename Sites::Aligned*;
  typename Sites::Aligned mean{};
  if constexpr (Dimensions == 3) mean = *reinterpret_cast<const typename Sites::Anywhere*>(from + plane);
  mean_with_next<Dimensions, Sites>(mean, from, row, plane);
  if constexpr (Stores == RowStores::nontemporal && sizeof mean > sizeof(double)) {
    stream_out<Sites>(to, mean);
  } else {
    *Out(to) = mean;
  }
  if constexpr (Stores == RowStores::two_sweeps && Dimensions == 3) {
    mean_with_next<Dimensions, Sites>(mean, to - plane, row, plane);
    *Out(from - plane) = mean;
  }
}

template <std::size_t Lanes, int Dimensions, RowStores Stores>
ALWAYS_INLINE void update_rows(const JacobiRows& rows) {
  using Sites = Vectors<Lanes>;
  constexpr std::ptrdiff_t prefetch_sites = 192;
  const std::ptrdiff_t pitch = rows.row_pitch;
  const std::ptrdiff_t plane = rows.plane_pitch;
  const auto* ahead = static_cast<const char*>(rows.ahead);
  const std::size_t ahead_step = rows.ahead_step_bytes;
  const std::ptrdiff_t newest = Dimensions == 3 ? plane : pitch;
  for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(rows.rows); ++row) {
    double* to = rows.to + row * pitch;
    double* from = rows.from + row * pitch;
    double* const end = to + rows.count;
    for (; to < end && reinterpret_cast<std::uintptr_t>(to) % (line_sites * sizeof(double)) != 0;
         ++to, ++from)
      update_sites<Dimensions, Scalars, Stores>(to, from, pitch, plane);
    for (; end - to >= line_sites; to += line_sites, from += line_sites) {
      if constexpr (Stores == RowStores::fetching_ahead || Stores == RowStores::two_sweeps)
        __builtin_prefetch(std::exchange(ahead, ahead + ahead_step), 0, 2);
      if constexpr (Stores == RowStores::prefetched || Stores == RowStores::nontemporal)
        __builtin_prefetch(from + newest + prefetch_sites);
      if constexpr (Stores == RowStores::prefetched) __builtin_prefetch(to + prefetch_sites, 1);
#pragma GCC unroll 4
      for (std::size_t lane = 0; lane < line_sites; lane += Lanes)
        update_sites<Dimensions, Sites, Stores>(to + lane, from + lane, pitch, plane);
    }
    for (; to < end; ++to, ++from) update_sites<Dimensions, Scalars, Stores>(to, from, pitch, plane);
  }
}

/// The elements of x are fetched one by one: gather instructions are no faster on most CPUs, and far slower
/// on those with microcode against Downfall.
template <std::size_t Lanes>
ALWAYS_INLINE double multiply_rows(const SparseRows& rows, const double* x, double* y) {
  using Sites = Vectors<Lanes>;
  double product = 0;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const std::uint64_t end = rows.offsets[row + 1];
    std::uint64_t entry = rows.offsets[row];
    typename Sites::Aligned sums{};
    for (; entry + Lanes <= end; entry += Lanes) {
      typename Sites::Aligned fetched{};
#pragma GCC unroll 4
      for (std::size_t lane = 0; lane < Lanes; ++lane) fetched[lane] = x[rows.columns[entry + lane]];
      sums += fetched * *reinterpret_cast<const typename Sites::Anywhere*>(rows.values + entry);
    }
    double sum = 0;
    for (; entry < end; ++entry) sum += rows.values[entry] * x[rows.columns[entry]];
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < Lanes; ++lane) sum += sums[lane];
    y[row] = sum;
    product += sum * x[row];
  }
  return product;
}

// NOLINTBEGIN(bugprone-macro-parentheses): an attribute cannot stand in them.
#define LOOPS_FOR(Name, lanes, target)                                                  \
  struct Name {                                                                         \
    template <int Dimensions, RowStores Stores>                                         \
    target static void jacobi(const JacobiRows& rows) {                                 \
      update_rows<lanes, Dimensions, Stores>(rows);                                     \
    }                                                                                   \
    target static double multiply(const SparseRows& rows, const double* x, double* y) { \
      return multiply_rows<lanes>(rows, x, y);                                          \
    }                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

LOOPS_FOR(Baseline, 2, );
#if defined(__x86_64__)
LOOPS_FOR(Avx, 4, __attribute__((target("avx2"))));
#if defined(__clang__)
LOOPS_FOR(Avx512, 8, __attribute__((target("avx512f"), min_vector_width(512))));
#else
LOOPS_FOR(Avx512, 8, __attribute__((target("avx512f"))));
#endif
#endif

template <typename Width, int Dimensions>
auto jacobi_with(RowStores stores) {
  if (stores == RowStores::regular) return &Width::template jacobi<Dimensions, RowStores::regular>;
  if (stores == RowStores::prefetched) return &Width::template jacobi<Dimensions, RowStores::prefetched>;
  if (stores == RowStores::nontemporal) return &Width::template jacobi<Dimensions, RowStores::nontemporal>;
  if (stores == RowStores::two_sweeps) return &Width::template jacobi<Dimensions, RowStores::two_sweeps>;
  return &Width::template jacobi<Dimensions, RowStores::fetching_ahead>;
}

template <typename Width>
VectorLoops loops_of(const char* suffix) {
  const auto jacobi = [](int dimensions, RowStores stores) {
    return dimensions == 2 ? jacobi_with<Width, 2>(stores) : jacobi_with<Width, 3>(stores);
  };
  return {suffix, jacobi, Width::multiply};
}

}  // namespace

const std::vector<VectorLoops>& vector_loops() {
  static const std::vector<VectorLoops> all = [] {
    std::vector<VectorLoops> found;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) found.push_back(loops_of<Avx512>("avx512"));
    if (__builtin_cpu_supports("avx2")) found.push_back(loops_of<Avx>("avx"));
    found.push_back(loops_of<Baseline>("sse"));
#else
    found.push_back(loops_of<Baseline>("neon"));
#endif
    return found;
  }();
  return all;
}

const VectorLoops& sparse_loops() {
  return vector_loops()[vector_loops().front().suffix == "avx512" ? 1 : 0];
}

void finish_streaming() {
#if defined(__x86_64__)
  asm volatile("sfence" ::: "memory");
#else
  asm volatile("dmb ishst" ::: "memory");
#endif
}

}  // namespace numawise
