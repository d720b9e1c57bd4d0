#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topology/topology.hpp"

// The levels of the memory hierarchy, and the sizes that probe them.
namespace numawise {

constexpr const char* memory_level = "memory";

struct CacheLevel {
  std::string name;  ///< "L1"
  /// The largest total that fits when each thread takes an equal share.
  std::uint64_t capacity_bytes = 0;

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("capacity_bytes", self.capacity_bytes);
  }
};

/// The data caches of a team, innermost first. A level whose size some thread does not know is left out.
std::vector<CacheLevel> cache_levels(const Topology& topology, const CpuList& cpus);

/// What one thread can count on in each: half its share, since a cache holds other data too and is not
/// perfectly used.
std::vector<CacheLevel> usable_caches(const Topology& topology, const CpuList& cpus);

std::vector<std::uint64_t> capacities_of(const std::vector<CacheLevel>& levels);

/// The name of the innermost level that holds this much, or memory_level.
std::string level_holding(const std::vector<CacheLevel>& levels, std::uint64_t size_bytes);

/// A size that fits a level well and the one inside it badly. Null if the two are too close in size for that.
std::optional<std::uint64_t> size_inside(const std::vector<CacheLevel>& levels, std::size_t level);

/// Rising sizes from `smallest` to `largest`, both included, with `per_doubling` of them between powers of
/// two.
std::vector<std::uint64_t> sizes_between(std::uint64_t smallest, std::uint64_t largest,
                                         std::size_t per_doubling);

/// Every count while they are few, then `per_doubling` of them from one power of two to the next, and `most`.
std::vector<std::size_t> thread_counts(std::size_t most, std::size_t per_doubling);

}  // namespace numawise
