#pragma once

#include <cstdint>
#include <optional>

#include "memory/placement.hpp"

namespace numawise {

/// What is left under the tightest memory limit of this process's cgroups (v1 or v2), counting page cache as
/// free. Null if there is no limit.
std::optional<std::uint64_t> cgroup_headroom_bytes();

/// Throws unless a working set fits the available memory, the cgroup's limit and the nodes that it is bound
/// to. Allocating first would end in the OOM killer, not in an error.
void check_fits(std::uint64_t size_bytes, const Placement& placement);

}  // namespace numawise
