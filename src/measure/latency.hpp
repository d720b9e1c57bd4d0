#pragma once

#include "measure/chain.hpp"
#include "measure/runner.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {

/// One thread follows a chain of pointers: alone ("chase"), or while others read memory ("loaded").
struct LatencyPoint : MemoryPoint {
  std::uint64_t size_bytes = 0;
  std::string placement{};
  std::string huge_pages{};
  std::string level{};
  std::optional<std::size_t> pause{};  ///< Of the other threads after each burst; null keeps them asleep.
  std::optional<Summary> latency_s{};
  std::optional<Summary> latency_cycles{};
  std::optional<Summary> load_bytes_per_s{};

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("size_bytes", self.size_bytes);
    json("placement", self.placement);
    json("huge_pages", self.huge_pages);
    json.if_any("level", self.level);
    if (self.name == "loaded") json("pause", self.pause);
    if (!map_outcome(json, self)) return;
    json("latency_s", self.latency_s);
    json("latency_cycles", self.latency_cycles);
    json.if_any("bytes_per_s", self.load_bytes_per_s);
  }
};

PlannedPoint plan_chase(std::string label, const ChasePlan& chain, const std::string& level = {});

/// The plot against size, with its caption.
void add_latency_curve(Report& report, const std::vector<LatencyPoint>& points,
                       const std::vector<CacheLevel>& levels);

}  // namespace numawise
