#pragma once

#include "arrays/data_placement.hpp"
#include "arrays/replay.hpp"

namespace numawise {

/// For the most used of the large allocations: at most 8, in at most 64 parts.
std::vector<AllocationStrips> strips_of(const Replay& replay);

}  // namespace numawise
