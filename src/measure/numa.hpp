#pragma once

#include "measure/latency.hpp"
#include "measure/stream_point.hpp"

namespace numawise {

/// One cell of a NUMA map: a streaming run, and then a chain of pointers. It is verified only if both are,
/// and all their pages were on the memory node.
struct NumaPoint : StreamPoint {
  std::optional<int> cpu_node{};
  std::optional<int> memory_node{};
  std::optional<int> distance{};
  std::optional<Summary> latency_s{};
  std::optional<double> share_on_memory_node{};

  static void map_json(auto& json, auto& self) {
    map_plan(json, self);
    json("cpu_node", self.cpu_node);
    json("memory_node", self.memory_node);
    json("distance", self.distance);
    if (!map_outcome(json, self)) return;
    json("latency_s", self.latency_s);
    json("share_on_memory_node", self.share_on_memory_node);
  }
};

/// Both plans put their memory on `memory_node`. The topology must outlive the result.
PlannedPoint plan_node_pair(std::string label, const StreamPlan& stream, const ChasePlan& chain,
                            int memory_node, const Topology& topology);

/// A row for each cell. A profile's is without the share of pages that were on the memory node.
Table numa_table(const std::vector<NumaPoint>& points, bool with_page_share);
/// The maps of bandwidth and latency, with their captions.
void add_numa_maps(Report& report, const std::vector<NumaPoint>& points);

}  // namespace numawise
