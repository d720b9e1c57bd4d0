#include "include/numawise/domains.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/kernel_calls.hpp"
#include "include/numawise/memory.hpp"
#include "memory/placement.hpp"
#include "topology/load.hpp"

namespace numawise {

Domains::Domains() : Domains(of_cpus({})) {}

Domains::Domains(std::vector<std::vector<int>> distances) : distances_(std::move(distances)) {}

Domains Domains::of_cpus(const std::vector<int>& cpus) {
  const Topology machine = load_nodes();
  const CpuSet wanted(cpus);
  CpuSet unknown = wanted;
  NodeSet homes;
  for (const NumaNode& node : machine.nodes) {
    if (!(cpus.empty() ? node.cpus : node.cpus & wanted).empty()) homes.insert(node.id);
    unknown = unknown - node.cpus;
  }
  if (homes.empty() && machine.nodes.empty()) return with_distances({{0}});  // A kernel without NUMA.
  if (!unknown.empty()) throw Error(text("there is no online CPU {}", unknown.to_list()));
  std::vector<std::vector<int>> distances;
  for (const int from : homes) {
    const std::map<int, int>& known = machine.node(from)->distances;
    std::vector<int>& row = distances.emplace_back();
    for (const int to : homes) row.push_back(known.contains(to) ? known.at(to) : 0);
  }
  Domains domains(std::move(distances));
  domains.domain_of_node_.resize(static_cast<std::size_t>(machine.nodes.back().id) + 1);
  for (const NumaNode& node : machine.nodes) {
    domains.domain_of_node_[static_cast<std::size_t>(node.id)] = static_cast<std::size_t>(
        std::ranges::find(homes, nearest_node(machine, node.id, homes)) - homes.begin());
  }
  return domains;
}

Domains Domains::with_distances(std::vector<std::vector<int>> distances) {
  const std::size_t count = distances.size();
  if (count == 0 || std::ranges::any_of(distances, [&](const auto& row) { return row.size() != count; }))
    throw Error("the distances between domains must form a square of at least one");
  Domains domains(std::move(distances));
  domains.domain_of_node_.resize(count);
  std::iota(domains.domain_of_node_.begin(), domains.domain_of_node_.end(), 0);
  return domains;
}

std::size_t Domains::of_node(int node) const {
  const auto index = static_cast<std::size_t>(node);
  return index < domain_of_node_.size() ? domain_of_node_[index] : 0;
}

std::size_t Domains::of_caller() const { return size() > 1 ? of_node(static_cast<int>(own_node())) : 0; }

std::optional<std::size_t> Domains::of_pages(const void* start, std::size_t size_bytes) const {
  if (size() == 1) return 0;  // No need to ask, and a container may not allow it.
  std::vector<std::uint64_t> pages(size());
  for (const auto& [node, count] : page_census(start, size_bytes)) pages[of_node(node)] += count;
  const auto most = std::ranges::max_element(pages);
  if (*most == 0) return std::nullopt;
  return static_cast<std::size_t>(most - pages.begin());
}

std::vector<std::size_t> Domains::victims(std::size_t domain, Steal steal) const {
  if (domain >= size()) throw Error(text("there is no domain {} among {}", domain, size()));
  std::vector<std::size_t> others;
  for (std::size_t hop = 1; hop < size() && steal != Steal::off; ++hop)
    others.push_back((domain + hop) % size());
  if (steal == Steal::cyclic) return others;
  std::ranges::sort(others, {},
                    [&](std::size_t other) { return std::pair(distances_[domain][other], other); });
  if (steal == Steal::farthest) std::ranges::reverse(others);
  return others;
}

}  // namespace numawise
