#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

// What options add to topology_report(). Clocks and power exist only on a running machine (`is_live`).
namespace numawise {

void add_clock(Report& report, const Topology& topology, bool is_live);
void add_devices(Report& report, const Topology& topology);
void add_power(Report& report, const Topology& topology, bool is_live);

}  // namespace numawise
