#pragma once

#include "measure/chain.hpp"
#include "measure/runner.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {

/// One thread follows a chain of pointers: alone ("chase"), while others read memory ("loaded"), or while
/// they read and write ("mixed").
struct LatencyPoint : MemoryPoint {
  std::uint64_t size_bytes = 0;
  std::string placement{};
  std::string huge_pages{};
  std::string level{};
  std::optional<std::size_t> pause{};  ///< Of the other threads after each burst; null keeps them asleep.
  std::optional<std::size_t> reads_per_write{};
  std::optional<Summary> latency_s{};
  std::optional<Summary> latency_cycles{};
  std::optional<Summary> load_bytes_per_s{};

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("size_bytes", self.size_bytes);
    json("placement", self.placement);
    json("huge_pages", self.huge_pages);
    json.if_any("level", self.level);
    if (self.name != "chase") json("pause", self.pause);
    json.if_any("reads_per_write", self.reads_per_write);
    if (!map_outcome(json, self)) return;
    json("latency_s", self.latency_s);
    json("latency_cycles", self.latency_cycles);
    json.if_any("bytes_per_s", self.load_bytes_per_s);
  }
};

PlannedPoint plan_chase(std::string label, const ChasePlan& chain, const std::string& level = {});

/// The first of `cpus` follows the chain, and the others make no load, and then each of `loads`.
std::vector<PlannedPoint> plan_loaded_chases(const ChasePlan& chain, const CpuList& cpus,
                                             const std::vector<MemoryLoad>& loads);

/// The plot against bandwidth, with a curve for each mix of reads and writes.
void add_loaded_latency_curves(Report& report, const std::vector<LatencyPoint>& points);

/// The plot against size, with its caption.
void add_latency_curve(Report& report, const std::vector<LatencyPoint>& points,
                       const std::vector<CacheLevel>& levels);

}  // namespace numawise
