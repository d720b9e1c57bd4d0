#include "topology/core_clock.hpp"

#include <algorithm>
#include <cstdint>

#include "base/clock.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {
namespace {

constexpr int additions_per_turn = 100;
constexpr int turns = 10'000;

/// Register to register: recent cores fold the addition of a constant away.
void add_in_a_chain() {
  std::uint64_t sum = 0;
  const std::uint64_t term = 3;
  for (int turn = 0; turn < turns; ++turn) {
#if defined(__x86_64__)
    __asm__ volatile(".rept %c2\n add %1, %0\n .endr" : "+&r"(sum) : "r"(term), "i"(additions_per_turn));
#else
    __asm__ volatile(".rept %c2\n add %0, %0, %1\n .endr" : "+&r"(sum) : "r"(term), "i"(additions_per_turn));
#endif
  }
}

}  // namespace

double measure_clock_hz(int cpu) {
  const CpuSet before = own_affinity();
  bind_thread(0, {cpu});
  // The fastest of many short runs: the governor needs time, and interruptions only ever add some.
  double fastest = 0;
  for (const double deadline = monotonic_seconds() + 0.03; fastest == 0 || monotonic_seconds() < deadline;) {
    const double start = monotonic_seconds();
    add_in_a_chain();
    fastest = std::max(fastest, additions_per_turn * turns / (monotonic_seconds() - start));
  }
  bind_thread(0, before);
  return fastest;
}

}  // namespace numawise
