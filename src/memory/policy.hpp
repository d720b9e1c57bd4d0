#pragma once

#include <cstddef>
#include <span>

#include "memory/placement.hpp"

// First touch is set as an explicit policy too. That overrides a policy inherited from numactl, and keeps
// automatic NUMA balancing away from the pages.
namespace numawise {

/// For the pages of a range that have not been touched yet. The range must start on a page boundary.
void set_range_policy(std::span<std::byte> range, const Placement& placement);

/// For all that this process, its threads and the programs that it starts touch from now on.
void set_process_policy(const Placement& placement);

/// Goes back to the kernel's default, which is first touch with automatic NUMA balancing if that is on.
void reset_process_policy();

/// Keeps automatic NUMA balancing away from this process and its descendants, whose policy stays as it is.
void exempt_from_balancing();

}  // namespace numawise
