#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Its first block holds the facts about the CPU.
Report topology_report(const Topology& topology, bool with_cache_details);

}  // namespace numawise
