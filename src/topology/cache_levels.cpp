#include "topology/cache_levels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {

std::vector<CacheLevel> cache_levels(const Topology& topology, const CpuList& cpus) {
  struct Tally {
    std::size_t threads = 0;
    std::uint64_t smallest_share_bytes = UINT64_MAX;
  };
  std::map<int, std::size_t> threads_on;
  for (const int id : cpus) ++threads_on[id];
  std::map<int, Tally> tallies;
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction || cache.size_bytes.value_or(0) == 0) continue;
    std::size_t threads = 0;
    for (const int id : cache.cpus) threads += threads_on.contains(id) ? threads_on[id] : 0;
    if (threads == 0) continue;
    Tally& tally = tallies[cache.level];
    tally.threads += threads;
    tally.smallest_share_bytes = std::min(tally.smallest_share_bytes, *cache.size_bytes / threads);
  }
  std::vector<CacheLevel> levels;
  for (const auto& [level, tally] : tallies) {
    if (tally.threads >= cpus.size())
      levels.push_back({text("L{}", level), tally.smallest_share_bytes * cpus.size()});
  }
  return levels;
}

std::vector<CacheLevel> usable_caches(const Topology& topology, const CpuList& cpus) {
  std::vector<CacheLevel> levels = cache_levels(topology, cpus);
  for (CacheLevel& level : levels) level.capacity_bytes /= 2 * cpus.size();
  return levels;
}

std::vector<std::uint64_t> capacities_of(const std::vector<CacheLevel>& levels) {
  std::vector<std::uint64_t> bytes;
  for (const CacheLevel& level : levels) bytes.push_back(level.capacity_bytes);
  return bytes;
}

std::string level_holding(const std::vector<CacheLevel>& levels, std::uint64_t size_bytes) {
  const auto found =
      std::ranges::find_if(levels, [&](const auto& l) { return size_bytes <= l.capacity_bytes; });
  return found == levels.end() ? memory_level : found->name;
}

std::optional<std::uint64_t> size_inside(const std::vector<CacheLevel>& levels, std::size_t level) {
  const std::uint64_t outer = levels.at(level).capacity_bytes;
  if (level == 0) return outer / 2;
  const std::uint64_t inner = levels[level - 1].capacity_bytes;
  if (outer < 2 * inner) return std::nullopt;
  return static_cast<std::uint64_t>(std::sqrt(static_cast<double>(inner) * static_cast<double>(outer)));
}

std::vector<std::uint64_t> sizes_between(std::uint64_t smallest, std::uint64_t largest,
                                         std::size_t per_doubling) {
  if (smallest > largest) {
    throw Error(
        text("the smallest size, {}, is above the largest, {}", size_text(smallest), size_text(largest)),
        "lower --min-size, or raise --size");
  }
  const auto steps = static_cast<double>(per_doubling);
  // A size within a quarter step of an end would measure that end twice.
  const double first = std::log2(static_cast<double>(smallest)) * steps + 0.25;
  const double last = std::log2(static_cast<double>(largest)) * steps - 0.25;
  std::vector<std::uint64_t> sizes{smallest};
  for (auto step = static_cast<long>(std::ceil(first)); static_cast<double>(step) < last; ++step)
    sizes.push_back(static_cast<std::uint64_t>(std::exp2(static_cast<double>(step) / steps)));
  sizes.push_back(largest);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

std::vector<std::size_t> thread_counts(std::size_t most, std::size_t per_doubling) {
  std::vector<std::size_t> counts;
  for (std::size_t count = 1; count < most;
       count += std::bit_floor(std::max<std::size_t>(count / per_doubling, 1)))
    counts.push_back(count);
  counts.push_back(most);
  return counts;
}

}  // namespace numawise
