#pragma once

#include "topology/topology.hpp"

// As much of a machine as a drawing of its ranks needs. It is small enough for each rank's file to hold.
namespace numawise {

/// The cores that one socket has in one NUMA node.
struct CoreGroup {
  int socket = 0;
  std::optional<int> node{};
  std::string cpus{};  ///< A list for each core, with blanks between them: "0,64 1,65".

  bool operator==(const CoreGroup&) const = default;

  static void map_json(auto& json, auto& self) {
    json("socket", self.socket);
    json("numa_node", self.node);
    json("cpus_by_core", self.cpus);
  }
};

std::vector<CoreGroup> core_groups(const Topology& topology);

/// Its CPUs and NUMA nodes. Null if there are no groups, or if they are damaged.
std::optional<Topology> topology_of(const std::vector<CoreGroup>& groups);

}  // namespace numawise
