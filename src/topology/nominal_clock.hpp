#pragma once

#include <cstdint>

#include "base/reading.hpp"

namespace numawise {

/// The CPU's own counter of constant rate: the TSC, or Arm's virtual counter.
inline std::uint64_t read_ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  std::uint64_t ticks = 0;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}

/// The tick counter and the monotonic clock at one moment.
struct TickMark {
  std::uint64_t ticks = 0;
  double seconds = 0;

  static TickMark now();
  /// Waits until the mark is old enough for four digits, which takes 0.1 ms at most on a real machine.
  [[nodiscard]] double ticks_per_second_since() const;
};

/// The clock without turbo or saving. On x86 that is the rate of the TSC; elsewhere the firmware declares it.
Reading nominal_clock_hz();

}  // namespace numawise
