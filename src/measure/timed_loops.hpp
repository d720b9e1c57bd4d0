#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

// The loops whose instructions are the experiment. They are compiled with fixed flags (mk/experiments.mk).
namespace numawise {

/// Follows `steps` pointers, each read from the address that the last one held.
const void* follow_pointers(const void* start, std::size_t steps);

constexpr std::size_t lines_per_burst = 8;

/// Adds up every `stride`th word, and idles for `pause` turns of an empty loop after each burst of lines.
/// `words` holds whole bursts. In the first `written_lines` of each, the word after the one that is read
/// becomes `stamp`.
std::uint64_t read_in_bursts(std::span<std::uint64_t> words, std::size_t stride, std::size_t pause,
                             std::size_t written_lines, std::uint64_t stamp);

/// Raises the counter from `first` to `first` + 1, then from `first` + 2, and so on, `turns` times. Another
/// thread must take the turns in between.
void take_turns(std::atomic<std::uint64_t>& counter, std::uint64_t first, std::size_t turns);

/// A load, an addition and a store each time.
void count_plainly(std::atomic<std::uint64_t>& counter, std::size_t times);
void count_atomically(std::atomic<std::uint64_t>& counter, std::size_t times);

constexpr std::size_t most_chains = 5;
/// The loops below take arrays whose length is a multiple of this.
constexpr std::size_t loop_unrolling = 8;

/// a[i] = a[i-1] * factor in 1 to most_chains arrays side by side. Each sweep goes on from the last element
/// of the one before, so that a core cannot overlap two sweeps.
void update_recursively(std::span<double* const> arrays, std::size_t length, double factor,
                        std::size_t sweeps);

/// The sum over all sweeps, in one scalar accumulator.
double sum_in_one_chain(std::span<const double> values, std::size_t sweeps);
/// The same in loop_unrolling scalar accumulators.
double sum_unrolled(std::span<const double> values, std::size_t sweeps);

}  // namespace numawise
