#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "memory/capacity.hpp"

namespace numawise {

struct Sweep {
  int node = 0;
  NodeMemory before{};
  NodeMemory after{};
  std::string shortfall{};  ///< Why much of the cache is still there; empty if it is not.
};

/// Evicts the page cache from a node without privileges, by filling the node until the kernel gives the cache
/// up. It takes no more than is free or cached, and stays below the cgroup's limit. The memory is held by a
/// child that volunteers for the OOM killer, in case another program takes it at the same moment.
/// Only for single-threaded callers.
Sweep sweep_node(int node);

/// The free memory that the kernel keeps from programs on a node: watermarks, and what protects low zones.
std::uint64_t reserved_pages(std::string_view zoneinfo, int node);

}  // namespace numawise
