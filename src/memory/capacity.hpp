#pragma once

#include <cstdint>
#include <optional>

#include "memory/placement.hpp"

namespace numawise {

struct NodeMemory {
  std::uint64_t free_bytes = 0;
  std::uint64_t cache_bytes = 0;   ///< Page cache that is backed by files, and so can be evicted.
  std::uint64_t mapped_bytes = 0;  ///< Roughly the part of it that programs are using.
};

/// Null if the kernel does not report it.
std::optional<NodeMemory> read_node_memory(int node);

/// What is left under the tightest memory limit of this process's cgroups (v1 or v2), counting page cache as
/// free. Null if there is no limit.
std::optional<std::uint64_t> cgroup_headroom_bytes();

/// Throws unless a working set fits the available memory, the cgroup's limit and the nodes that it is bound
/// to. Allocating first would end in the OOM killer, not in an error.
void check_fits(std::uint64_t size_bytes, const Placement& placement);

}  // namespace numawise
