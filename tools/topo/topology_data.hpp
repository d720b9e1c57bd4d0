#pragma once

#include "report/value.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// The members of numawise.topology/1 that are always there.
Value::Object topology_data(const Topology& topology);

}  // namespace numawise
