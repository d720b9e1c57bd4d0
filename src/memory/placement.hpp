#pragma once

#include <string>
#include <string_view>

#include "include/numawise/memory.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Where pages go.
struct Placement {
  using Policy = PagePolicy;

  Policy policy = Policy::first_touch;
  NodeSet nodes{};  ///< The kernel's numbers; empty for the first two policies.

  /// As parse_placement() reads it.
  [[nodiscard]] std::string name() const;
};

/// Reads first-touch, serial, interleave[:NODES], membind:NODES or preferred:NODE, and checks that the nodes
/// have memory which this process may use. Without nodes, interleave takes memory_near(cpus). An error offers
/// `other_words` too, and serial only if it is among them.
Placement parse_placement(std::string_view source, const Topology& topology, const CpuSet& cpus,
                          const std::vector<std::string>& other_words = {});

}  // namespace numawise
