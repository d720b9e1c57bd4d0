#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

Report topology_report(const Topology& topology);

}  // namespace numawise
