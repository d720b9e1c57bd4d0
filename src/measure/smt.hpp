#pragma once

#include "measure/latency.hpp"

namespace numawise {

/// Loops in the level 1 cache that are bound by the latency of their arithmetic. A step is a sweep over
/// arrays of this many doubles, on each thread.
constexpr std::size_t smt_loop_elements = 256;

/// a[i] = a[i-1] * s, in so many arrays side by side.
TimedResult measure_recursion(const CpuList& cpus, std::size_t chains, const Sampling& sampling);

/// s += a[i] in scalar code, with one sum or with several.
TimedResult measure_scalar_sum(const CpuList& cpus, bool is_unrolled, const Sampling& sampling);

}  // namespace numawise
