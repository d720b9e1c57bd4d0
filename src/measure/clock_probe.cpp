#include "measure/clock_probe.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>

namespace numawise {
namespace {

constexpr int chain_links = 64;
constexpr int probe_turns = 100;
constexpr int probe_tries = 3;

#if defined(__x86_64__)
#define ADD_LINK "add %1, %0"
#define MULTIPLY_LINK "imul %1, %0"
constexpr double fewest_multiply_cycles = 3;
#else
#define ADD_LINK "add %0, %0, %1"
#define MULTIPLY_LINK "mul %0, %0, %1"
constexpr double fewest_multiply_cycles = 2;
#endif

/// The shortest time that so many turns of a chain take, since interruptions only ever add some.
template <bool Multiplies>
double chain_seconds(int turns) {
  using Clock = std::chrono::steady_clock;
  auto shortest = Clock::duration::max();
  for (int attempt = 0; attempt < probe_tries; ++attempt) {
    std::uint64_t value = 1;
    const std::uint64_t term = 3;
    const Clock::time_point start = Clock::now();
    for (int turn = 0; turn < turns; ++turn) {
      if constexpr (Multiplies) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
        __asm__ volatile(".rept %c2\n" MULTIPLY_LINK "\n.endr" : "+&r"(value) : "r"(term), "i"(chain_links));
      } else {
        __asm__ volatile(".rept %c2\n" ADD_LINK "\n.endr" : "+&r"(value) : "r"(term), "i"(chain_links));
      }
    }
    shortest = std::min(shortest, Clock::now() - start);
  }
  return std::chrono::duration<double>(shortest).count();
}

/// The difference from a single turn leaves out what reading the time costs.
template <bool Multiplies>
double link_seconds() {
  const double seconds = chain_seconds<Multiplies>(probe_turns + 1) - chain_seconds<Multiplies>(1);
  return std::max(seconds / (probe_turns * chain_links), std::numeric_limits<double>::min());
}

}  // namespace

// A busy SMT sibling delays a chain of additions, which needs a turn in every cycle, but hardly one of
// multiplications. So those are timed, and the additions only tell how many whole cycles one takes, on the
// few cores where that is more than usual.
double probe_clock_hz() {
  const double multiply_seconds = link_seconds<true>();
  constexpr double delay_allowed = 0.2;
  const double cycles = std::ceil(multiply_seconds / link_seconds<false>() - delay_allowed);
  return std::max(cycles, fewest_multiply_cycles) / multiply_seconds;
}

}  // namespace numawise
