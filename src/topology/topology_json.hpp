#pragma once

#include "report/value.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// The members of numawise.topology/1 that are always there.
Value::Object topology_data(const Topology& topology);

/// The way back, for a saved profile or topology. Throws unless the CPUs, caches and nodes fit together.
Topology topology_from(const Value& data);

}  // namespace numawise
