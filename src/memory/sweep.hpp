#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/messages.hpp"
#include "memory/capacity.hpp"
#include "report/report.hpp"

namespace numawise {

struct Sweep {
  int node = 0;
  NodeMemory before{};
  NodeMemory after{};
  std::string shortfall{};  ///< Why much of the cache is still there; empty if it is not.

  static void map_json(auto& json, auto& self) {
    json("id", self.node);
    json("cache_before_bytes", self.before.cache_bytes);
    json("cache_after_bytes", self.after.cache_bytes);
    json("free_after_bytes", self.after.free_bytes);
    json.or_null("reason", self.shortfall);
  }
};

/// Evicts the page cache from a node without privileges, by filling the node until the kernel gives the cache
/// up. It takes no more than is free or cached, and stays below the cgroup's limit. The memory is held by a
/// child that volunteers for the OOM killer, in case another program takes it at the same moment.
/// Only for single-threaded callers.
Sweep sweep_node(int node);
/// The same for each node, with a warning for each shortfall.
std::vector<Sweep> sweep_nodes(const NodeSet& nodes, const Messages& messages);

Report sweep_report(const std::vector<Sweep>& sweeps);

/// The free memory that the kernel keeps from programs on a node: watermarks, and what protects low zones.
std::uint64_t reserved_pages(std::string_view zoneinfo, int node);

}  // namespace numawise
