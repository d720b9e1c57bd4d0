#pragma once

#include <string>
#include <vector>

#include "report/report.hpp"
#include "topology/load.hpp"

namespace numawise {

/// A named part of the machine. It keeps its name inside a cpuset, and may then be empty.
struct Domain {
  char letter = 'N';  ///< N node, S socket, D die, C last-level cache, M NUMA node, K core kind, G GPU.
  std::string name;
  CpuList compact;      ///< Its allowed CPUs, SMT siblings adjacent.
  CpuList cores_first;  ///< The same CPUs: one of every core, then the second of every core, and so on.

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("cpus", self.compact);
  }
};

/// In the order N, S, D, C, M, K, G. The first is always N.
std::vector<Domain> list_domains(const Topology& topology);

/// Those that -p lists: with the GPUs, and with K only if there are several kinds of core.
std::vector<Domain> domains_to_print(TopologySource source);
Report domains_report(const std::vector<Domain>& domains, const std::string& delimiter = ",");

}  // namespace numawise
