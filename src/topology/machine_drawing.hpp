#pragma once

#include "report/drawing.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// A panel for each socket: its cores, and below them its caches and memory.
Drawing draw_machine(const Topology& topology);

/// The sockets that the list uses, with each thread's number under its CPU.
Drawing draw_pinning(const Topology& topology, const CpuList& threads);

}  // namespace numawise
