#pragma once

#include "topology/hwloc_session.hpp"

namespace numawise {

/// The nodes by id, no CPU of `online` owned by more than one. For this machine (`is_live`), the
/// kernel has the last word on who owns what.
std::vector<NumaNode> read_numa_nodes(const HwlocSession& hwloc, const CpuSet& online, bool is_live);

}  // namespace numawise
