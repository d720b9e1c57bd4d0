#pragma once

#include <cstddef>
#include <span>

#include "memory/placement.hpp"

// First touch is set as an explicit policy too. That overrides a policy inherited from numactl, and keeps
// automatic NUMA balancing away from the pages.
namespace numawise {

/// For the pages of a range that have not been touched yet. The range must start on a page boundary.
void set_range_policy(std::span<std::byte> range, const Placement& placement);

}  // namespace numawise
