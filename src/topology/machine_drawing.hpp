#pragma once

#include "report/drawing.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// A panel for each socket: its cores, and below them its caches and memory.
Drawing draw_machine(const Topology& topology);

/// The sockets that the list uses, with each thread's number under its CPU.
Drawing draw_pinning(const Topology& topology, const CpuList& threads);

struct DrawnRank {
  CpuSet cpus;
  std::vector<std::string> lines;  ///< Its name, and then its devices.
};

/// Every socket with the ranks below their cores. If their pages are given, those replace the nodes' sizes.
Drawing draw_ranks(const Topology& topology, const std::vector<DrawnRank>& ranks,
                   const std::optional<std::map<int, std::uint64_t>>& bytes_by_node = std::nullopt);

}  // namespace numawise
