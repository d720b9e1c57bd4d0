#include "topology/core_groups.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace numawise {

std::vector<CoreGroup> core_groups(const Topology& topology) {
  std::vector<CoreGroup> groups;
  for (const auto& [core, cpus] : topology.cpus_by(&Cpu::core)) {
    const Cpu& first = topology.cpu(cpus.front());
    const std::optional<int> node = first.numa == no_node ? std::nullopt : std::optional(first.numa);
    if (groups.empty() || groups.back().socket != first.socket || groups.back().node != node)
      groups.push_back({first.socket, node});
    groups.back().cpus.append(groups.back().cpus.empty() ? "" : " ").append(CpuSet(cpus).to_list());
  }
  return groups;
}

std::optional<Topology> topology_of(const std::vector<CoreGroup>& groups) {
  Topology topology;
  std::map<int, CpuList> cpus_of_node;
  int cores = 0;
  for (const CoreGroup& group : groups) {
    if (group.socket < 0 || group.socket >= max_cpus || group.node.value_or(0) < 0) return std::nullopt;
    for (const std::string_view list : words(group.cpus)) {
      const std::optional<CpuSet> cpus = CpuSet::from_list(list);
      if (!cpus) return std::nullopt;
      for (const int id : *cpus) {
        if (!topology.positions.emplace(id, topology.cpus.size()).second) return std::nullopt;
        topology.cpus.push_back(
            {.id = id, .core = cores, .socket = group.socket, .numa = group.node.value_or(no_node)});
        if (group.node) cpus_of_node[*group.node].push_back(id);
      }
      ++cores;
    }
  }
  for (const auto& [node, cpus] : cpus_of_node) topology.nodes.push_back({node, CpuSet(cpus)});
  return topology.cpus.empty() ? std::nullopt : std::optional(std::move(topology));
}

}  // namespace numawise
