#pragma once

#include "common/command_line.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// What likwid-topology prints for -c, -C and -g, as text or as CSV.
std::string likwid_topology(const Topology& topology, const Arguments& arguments, bool is_csv);

}  // namespace numawise
