#include "arrays/use_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <span>

// Samples are too sparse to say who uses each page. But if a part belongs to one node, then two samples that
// are neighbours in memory come from the same node, and otherwise they do so only by chance.
namespace numawise {
namespace {

using AccessSpan = std::span<const PlacedAccess>;

constexpr std::size_t least_pairs = 20;

/// Pairs of samples, and how many of them come from different threads on different nodes.
struct NeighbourPairs {
  double count = 0;
  double foreign = 0;
  double foreign_by_chance = 0;
};

/// The chance that two samples drawn at random come from different threads on different nodes.
double chance_of_foreign_pair(AccessSpan accesses) {
  std::map<int, double> threads;
  std::map<int, double> nodes;
  std::map<std::pair<int, int>, double> both;
  const double each = 1 / static_cast<double>(accesses.size());
  for (const PlacedAccess& access : accesses) {
    threads[access.seen->thread] += each;
    nodes[access.user_node] += each;
    both[{access.seen->thread, access.user_node}] += each;
  }
  const auto chance_of_same = [](const auto& shares) {
    double sum = 0;
    for (const auto& share : shares) sum += share.second * share.second;
    return sum;
  };
  return 1 - chance_of_same(threads) - chance_of_same(nodes) + chance_of_same(both);
}

/// Leaves out a thread's successive samples, which are neighbours in any sweep, whoever else uses the data.
NeighbourPairs neighbour_pairs(AccessSpan accesses, bool only_on_one_page) {
  struct Entry {
    std::uint64_t address;
    int thread;
    int node;
    long turn;
  };
  std::vector<Entry> entries;
  std::map<int, long> turns;
  for (const PlacedAccess& access : accesses)
    entries.push_back(
        {access.seen->address, access.seen->thread, access.user_node, turns[access.seen->thread]++});
  std::ranges::stable_sort(entries, {}, &Entry::address);
  NeighbourPairs pairs;
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Entry& a = entries[i - 1];
    const Entry& b = entries[i];
    if (a.thread == b.thread && std::abs(a.turn - b.turn) == 1) continue;
    if (only_on_one_page && a.address >> 12U != b.address >> 12U) continue;
    pairs.count += 1;
    pairs.foreign += a.thread != b.thread && a.node != b.node ? 1 : 0;
  }
  pairs.foreign_by_chance = pairs.count * chance_of_foreign_pair(accesses);
  return pairs;
}

bool has_fixed_users(AccessSpan accesses, double remote_share) {
  const NeighbourPairs near = neighbour_pairs(accesses, false);
  if (near.count < least_pairs || near.foreign == 0) return true;
  if (near.foreign <= 0.6 * std::min(near.foreign_by_chance, remote_share * near.count)) return true;
  // A cyclic schedule has parts that are smaller than the distance between samples.
  const NeighbourPairs nearest = neighbour_pairs(accesses, true);
  return nearest.count >= least_pairs &&
         nearest.foreign <= 0.2 * std::min(nearest.foreign_by_chance, remote_share * nearest.count);
}

/// Whether the users are fixed within each of that many stretches of the run.
bool has_fixed_users_within(AccessSpan accesses, std::size_t windows, double remote_share) {
  const std::size_t size = accesses.size() / windows;
  if (size < least_pairs) return false;
  NeighbourPairs sum;
  double chance = 0;
  for (std::size_t window = 0; window < windows; ++window) {
    const AccessSpan part = accesses.subspan(window * size, size);
    const NeighbourPairs pairs = neighbour_pairs(part, false);
    sum.foreign += pairs.foreign;
    sum.foreign_by_chance += pairs.foreign_by_chance;
    chance += chance_of_foreign_pair(part) / static_cast<double>(windows);
  }
  // One node after the other has all of the data, for longer than a scheduler's time slices.
  const double window_seconds =
      (accesses.back().seen->time - accesses.front().seen->time) / static_cast<double>(windows);
  const double overall = chance_of_foreign_pair(accesses);
  if (window_seconds >= 0.25 && chance <= 0.25 * overall) return true;
  return sum.foreign_by_chance >= least_pairs &&
         sum.foreign <= 0.5 * sum.foreign_by_chance * std::min(1.0, remote_share / overall);
}

/// From one thread's sample to the next, which is another thread's.
struct StepBetweenThreads {
  double seconds = 0;
  double distance = 0;  ///< In the data, from -1 to 1. By rank, so that a much used part does not look close.
};

/// The quickest first.
std::vector<StepBetweenThreads> steps_between_threads(AccessSpan accesses) {
  std::vector<float> positions;
  for (const PlacedAccess& access : accesses) positions.push_back(access.seen->position);
  std::ranges::sort(positions);
  const auto rank = [&](const SeenAccess& access) {
    return static_cast<double>(std::ranges::lower_bound(positions, access.position) - positions.begin()) /
           static_cast<double>(positions.size());
  };
  std::vector<StepBetweenThreads> steps;
  for (std::size_t i = 1; i < accesses.size(); ++i) {
    const SeenAccess& a = *accesses[i - 1].seen;
    const SeenAccess& b = *accesses[i].seen;
    if (a.thread != b.thread) steps.push_back({b.time - a.time, rank(b) - rank(a)});
  }
  std::ranges::stable_sort(steps, {}, &StepBetweenThreads::seconds);
  if (steps.size() < 2 * least_pairs) return {};
  steps.resize(std::max(2 * least_pairs, steps.size() / 4));
  return steps;
}

/// Whether different threads are close to each other at the same moment. By chance, 19% of the steps are that
/// short.
bool is_swept_together(std::span<const StepBetweenThreads> steps) {
  const auto is_short = [](const StepBetweenThreads& step) { return std::abs(step.distance) < 0.1; };
  return 2 * std::ranges::count_if(steps, is_short) > std::ssize(steps);
}

/// A quick sweep has moved on between two samples, but equally far in equal times. Threads that each read all
/// of a table look the same, so this counts only for data that is written.
bool is_quickly_swept(AccessSpan accesses, std::span<const StepBetweenThreads> steps) {
  const auto writes =
      std::ranges::count_if(accesses, [](const PlacedAccess& each) { return each.seen->is_write; });
  std::size_t alike = 0;
  for (std::size_t i = 1; i < steps.size(); ++i)
    alike += std::abs(std::remainder(steps[i].distance - steps[i - 1].distance, 1.0)) < 0.1 ? 1 : 0;
  return 5 * writes > std::ssize(accesses) && 2 * alike > steps.size();
}

}  // namespace

UsePattern pattern_of_use(const PlacedAccesses& accesses, double remote_share) {
  if (has_fixed_users(accesses, remote_share)) return UsePattern::fixed;
  const std::vector<StepBetweenThreads> steps = steps_between_threads(accesses);
  if (is_swept_together(steps)) return UsePattern::sweeping;
  for (const std::size_t windows : {4, 16, 64}) {
    if (has_fixed_users_within(accesses, windows, remote_share)) return UsePattern::phases;
  }
  return is_quickly_swept(accesses, steps) ? UsePattern::sweeping : UsePattern::shared;
}

PlacedAccesses without_serial_ends(const PlacedAccesses& accesses, std::size_t least) {
  const auto differ = [](const PlacedAccess& a, const PlacedAccess& b) {
    return a.seen->thread != b.seen->thread;
  };
  const auto last_of_start = std::adjacent_find(accesses.begin(), accesses.end(), differ);
  if (last_of_start == accesses.end()) return accesses;
  const auto first_of_end = std::adjacent_find(accesses.rbegin(), accesses.rend(), differ).base() - 1;
  if (first_of_end - last_of_start <= static_cast<std::ptrdiff_t>(least)) return accesses;
  return {last_of_start + 1, first_of_end};
}

}  // namespace numawise
