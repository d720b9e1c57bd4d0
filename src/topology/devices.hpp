#pragma once

#include "topology/hwloc_session.hpp"

namespace numawise {

/// GPUs and then network cards, each by bus address.
std::vector<Device> read_devices(const HwlocSession& hwloc);

}  // namespace numawise
