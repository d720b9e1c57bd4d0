#pragma once

#include "topology/topology_report.hpp"

namespace numawise {

/// What likwid-topology prints as text or as CSV. What LIKWID lacks follows in our own layout.
std::string likwid_topology(const Topology& topology, const TopologyParts& parts, bool is_live, bool is_csv);

}  // namespace numawise
