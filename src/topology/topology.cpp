#include "topology/topology.hpp"

#include <algorithm>

#include <bit>
#include <climits>
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The kernel reports a few percent less than is installed, and not the same on each boot. Installed sizes
/// are 4, 5, 6 or 7 times a power of two, so rounding up to those never falls on a boundary.
std::uint64_t installed_bytes(std::uint64_t reported) {
  const std::uint64_t lowered = reported - reported / 128;
  const std::uint64_t step = std::max<std::uint64_t>(1, std::bit_floor(lowered) / 4);
  return (lowered + step - 1) / step * step;
}

}  // namespace

std::optional<std::uint64_t> Cache::sets() const {
  if (!size_bytes || line_bytes.value_or(0) == 0 || ways.value_or(0) == 0) return std::nullopt;
  return *size_bytes / *line_bytes / *ways;
}

CpuSet Topology::online_cpus() const {
  CpuList ids;
  ids.reserve(cpus.size());
  for (const Cpu& each : cpus) ids.push_back(each.id);
  return CpuSet(ids);
}

CpuSet Topology::allowed_cpus() const {
  CpuList ids;
  for (const Cpu& each : cpus) {
    if (each.allowed) ids.push_back(each.id);
  }
  return CpuSet(ids);
}

const Cpu& Topology::cpu(int id) const {
  const auto found = positions.find(id);
  if (found == positions.end()) {
    throw Error(text("there is no online CPU {}", id), "the online CPUs are " + online_cpus().to_list());
  }
  return cpus[found->second];
}

CpuList Topology::in_compact_order(const CpuSet& set) const {
  std::vector<std::size_t> places;
  for (const int id : set) {
    if (const auto found = positions.find(id); found != positions.end()) places.push_back(found->second);
  }
  std::ranges::sort(places);
  CpuList ids;
  for (const std::size_t place : places) ids.push_back(cpus[place].id);
  return ids;
}

const NumaNode* Topology::node(int id) const {
  const auto found = std::ranges::find(nodes, id, &NumaNode::id);
  return found == nodes.end() ? nullptr : &*found;
}

NodeSet Topology::nodes_of(const CpuSet& set) const {
  NodeSet owners;
  for (const int id : in_compact_order(set)) {
    if (cpu(id).numa != no_node) owners.insert(cpu(id).numa);
  }
  return owners;
}

IdSet Topology::cores_of(const CpuSet& set) const {
  IdSet cores;
  for (const int id : in_compact_order(set)) cores.insert(cpu(id).core);
  return cores;
}

std::optional<int> Topology::distance(int from_node, int to_node) const {
  const NumaNode* from = node(from_node);
  if (from == nullptr || !from->distances.contains(to_node)) return std::nullopt;
  return from->distances.at(to_node);
}

std::map<int, CpuList> Topology::cpus_by(int Cpu::*member) const {
  std::map<int, CpuList> groups;
  for (const Cpu& each : cpus) groups[each.*member].push_back(each.id);
  return groups;
}

std::vector<const Cache*> Topology::last_level_caches() const {
  std::vector<const Cache*> outermost(
      cpus.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(cpus, {}, &Cpu::id).id) + 1);
  for (const Cache& cache : caches) {
    if (cache.type == CacheType::instruction) continue;
    for (const int id : cache.cpus) {
      if (static_cast<std::size_t>(id) < outermost.size()) outermost[static_cast<std::size_t>(id)] = &cache;
    }
  }
  std::vector<const Cache*> found;
  for (const Cpu& each : cpus) {
    const Cache* cache = outermost.at(static_cast<std::size_t>(each.id));
    if (cache != nullptr && (found.empty() || found.back() != cache)) found.push_back(cache);
  }
  return found;
}

NodeSet Topology::usable_nodes() const {
  NodeSet usable;
  for (const NumaNode& each : nodes) {
    if (each.allowed && each.has_memory()) usable.insert(each.id);
  }
  return usable;
}

int nearest_node(const Topology& topology, int node, const NodeSet& candidates) {
  const NumaNode* from = topology.node(node);
  return std::ranges::min(candidates, {}, [&](int id) {
    if (id == node) return 0;
    return from != nullptr && from->distances.contains(id) ? from->distances.at(id) : INT_MAX;
  });
}

NodeSet memory_near(const Topology& topology, const CpuSet& cpus) {
  NodeSet usable = topology.usable_nodes();
  if (usable.empty()) return usable;
  NodeSet near;
  for (const int home : topology.nodes_of(cpus)) near.insert(nearest_node(topology, home, usable));
  return near.empty() ? usable : near;
}

// People store fingerprints: any change to this description changes them all.
std::string fingerprint(const Topology& topology) {
  std::string facts = text("{}\n{}\n", topology.cpu_name.value_or(""), topology.cpu_type.value_or(""));
  for (const Cpu& cpu : topology.cpus) {
    facts += text("cpu {} {} {} {} {}\n", cpu.id, cpu.core, cpu.die, cpu.socket, cpu.numa);
  }
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction) continue;
    facts += text("cache {} {} {}\n", cache.level, cache.size_bytes.value_or(0), cache.cpus.to_list());
  }
  for (const NumaNode& node : topology.nodes) {
    facts += text("node {} {}", node.id, installed_bytes(node.memory_bytes.value_or(0)));
    for (const auto& [other, distance] : node.distances)
      facts += other == node.id ? "" : text(" {}", distance);
    facts += '\n';
  }
  return text("{:016x}", fnv1a(facts));
}

}  // namespace numawise
