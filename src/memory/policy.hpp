#pragma once

#include <cstddef>
#include <span>

#include "memory/placement.hpp"

// First touch is set as an explicit policy too. That overrides a policy inherited from numactl, and keeps
// automatic NUMA balancing away from the pages.
namespace numawise {

/// For the pages of a range that have not been touched yet. The range must start on a page boundary.
void set_range_policy(std::span<std::byte> range, const Placement& placement);

/// Leaves a range to the process's policy again, and so to automatic NUMA balancing.
void reset_range_policy(std::span<std::byte> range);

/// For all that this process, its threads and the programs that it starts touch from now on.
void set_process_policy(const Placement& placement);

/// Goes back to the kernel's default, which is first touch with automatic NUMA balancing if that is on.
void reset_process_policy();

/// The nodes that have memory which the cpuset lets this process use.
NodeSet usable_memory_nodes();

}  // namespace numawise
