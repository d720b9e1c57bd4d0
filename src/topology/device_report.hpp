#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// A row for each GPU, network card and disk, within the terminal's width.
Lines device_overview(const Topology& topology);

/// Adds their data, and all details of the GPUs and cards.
void add_devices(Report& report, const Topology& topology);

}  // namespace numawise
