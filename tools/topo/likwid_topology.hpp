#pragma once

#include "topo/options.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// What likwid-topology prints for -c, -C and -g, as text or as CSV.
std::string likwid_topology(const Topology& topology, const TopoOptions& options, bool is_live, bool is_csv);

}  // namespace numawise
