#include "measure/timed_loops.hpp"

#include <array>
#include <thread>

namespace numawise {
namespace {

/// Long enough for a line to cross any machine. After that the other thread is not running.
constexpr int tries_before_yield = 500;

/// An emulator that runs its CPUs in turn moves on at this hint.
void let_others_run() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
  std::this_thread::yield();
}

// Accesses are volatile here and below: each must happen, alone and in scalar width.
template <std::size_t Chains>
[[gnu::noinline]] void update_chains(double* const* arrays, std::size_t length, double factor,
                                     std::size_t sweeps) {
  std::array<volatile double*, Chains> targets{};
  std::array<double, Chains> last{};
#pragma GCC unroll 8
  for (std::size_t chain = 0; chain < Chains; ++chain) {
    targets[chain] = arrays[chain];
    last[chain] = arrays[chain][length - 1];
  }
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t i = 0; i < length; i += loop_unrolling) {
#pragma GCC unroll 40
      for (std::size_t step = 0; step < loop_unrolling * Chains; ++step) {
        last[step % Chains] *= factor;
        targets[step % Chains][i + step / Chains] = last[step % Chains];
      }
    }
  }
}

template <std::size_t Sums>
[[gnu::noinline]] double sum_in_chains(const volatile double* values, std::size_t length,
                                       std::size_t sweeps) {
  std::array<double, Sums> sums{};
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t i = 0; i < length; i += loop_unrolling) {
#pragma GCC unroll 8
      for (std::size_t step = 0; step < loop_unrolling; ++step) sums[step % Sums] += values[i + step];
    }
  }
  double total = 0;
#pragma GCC unroll 8
  for (std::size_t chain = 0; chain < Sums; ++chain) total += sums[chain];
  return total;
}

}  // namespace

const void* follow_pointers(const void* start, std::size_t steps) {
#pragma GCC unroll 8
  for (std::size_t step = 0; step < steps; ++step) start = *static_cast<const void* const*>(start);
  return start;
}

std::uint64_t read_in_bursts(std::span<std::uint64_t> words, std::size_t stride, std::size_t pause,
                             std::size_t written_lines, std::uint64_t stamp) {
  std::uint64_t sum = 0;
  for (std::size_t first = 0; first < words.size(); first += lines_per_burst * stride) {
#pragma GCC unroll 8
    for (std::size_t line = 0; line < lines_per_burst; ++line) sum += words[first + line * stride];
    for (std::size_t line = 0; line < written_lines; ++line) words[first + line * stride + 1] = stamp;
    for (std::size_t turn = 0; turn < pause; ++turn) __asm__ volatile("");
  }
  return sum;
}

void take_turns(std::atomic<std::uint64_t>& counter, std::uint64_t first, std::size_t turns) {
  for (std::uint64_t mine = first; mine < first + 2 * turns; mine += 2) {
    for (int tries = 0;; ++tries) {
      std::uint64_t seen = mine;
      if (counter.compare_exchange_weak(seen, mine + 1, std::memory_order_relaxed)) break;
      if (tries < tries_before_yield) continue;
      let_others_run();
      tries = tries_before_yield - 1;
    }
  }
}

void count_plainly(std::atomic<std::uint64_t>& counter, std::size_t times) {
  volatile std::atomic<std::uint64_t>& own = counter;
  for (std::size_t time = 0; time < times; ++time)
    own.store(own.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void count_atomically(std::atomic<std::uint64_t>& counter, std::size_t times) {
  volatile std::atomic<std::uint64_t>& own = counter;
  for (std::size_t time = 0; time < times; ++time) own.fetch_add(1, std::memory_order_relaxed);
}

void update_recursively(std::span<double* const> arrays, std::size_t length, double factor,
                        std::size_t sweeps) {
  constexpr std::array<decltype(&update_chains<1>), most_chains> loops{
      update_chains<1>, update_chains<2>, update_chains<3>, update_chains<4>, update_chains<5>};
  loops.at(arrays.size() - 1)(arrays.data(), length, factor, sweeps);
}

double sum_in_one_chain(std::span<const double> values, std::size_t sweeps) {
  return sum_in_chains<1>(values.data(), values.size(), sweeps);
}

double sum_unrolled(std::span<const double> values, std::size_t sweeps) {
  return sum_in_chains<loop_unrolling>(values.data(), values.size(), sweeps);
}

}  // namespace numawise
