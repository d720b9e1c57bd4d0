#pragma once

#include <string>

#include "topology/topology.hpp"

namespace numawise {

/// Sixteen hexadecimal digits that are equal on nodes of one build: the same CPU model, online CPUs and
/// numbering, caches, NUMA nodes, distances and installed memory. What differs between such nodes, or between
/// jobs on one, is left out: allowed CPUs, free or reserved memory, steppings, favoured cores and devices.
std::string fingerprint(const Topology& topology);

}  // namespace numawise
