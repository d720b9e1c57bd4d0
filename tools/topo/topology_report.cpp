#include "topo/topology_report.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

std::vector<Cpu> cpus_by_id(const Topology& topology) {
  std::vector<Cpu> cpus = topology.cpus;
  std::ranges::sort(cpus, {}, &Cpu::id);
  return cpus;
}

const char* type_name(CacheType type) {
  if (type == CacheType::data) return "data";
  return type == CacheType::instruction ? "instruction" : "unified";
}

Value::Object topology_data(const Topology& topology) {
  Value::Array cpus;
  for (const Cpu& cpu : cpus_by_id(topology)) {
    cpus.emplace_back(Value::Object{{"id", cpu.id},
                                    {"thread", cpu.thread},
                                    {"core", cpu.core},
                                    {"die", cpu.die},
                                    {"socket", cpu.socket},
                                    {"numa", cpu.numa == no_node ? Value() : Value(cpu.numa)},
                                    {"kind", cpu.kind},
                                    {"allowed", cpu.allowed}});
  }
  Value::Array nodes;
  for (const NumaNode& node : topology.nodes) {
    nodes.emplace_back(Value::Object{{"id", node.id},
                                     {"cpus", node.cpus},
                                     {"memory_bytes", node.memory_bytes},
                                     {"distances", node.distances},
                                     {"allowed", node.allowed}});
  }
  Value::Array caches;
  for (const Cache& cache : topology.caches) {
    caches.emplace_back(Value::Object{{"level", cache.level},
                                      {"type", type_name(cache.type)},
                                      {"size_bytes", cache.size_bytes},
                                      {"cpus", cache.cpus}});
  }
  return {{"cpu_name", topology.cpu_name}, {"cpus", cpus}, {"numa_nodes", nodes}, {"caches", caches}};
}

std::string in_parentheses(const CpuList& cpus) {
  return cpus.empty() ? "( )" : text("( {} )", join(cpus, " "));
}

/// A bare number on a regular machine. On others no single number is true, so all are given: "2 or 1".
std::string distinct_counts(const std::map<int, int>& counts) {
  std::set<int, std::greater<>> distinct;
  for (const auto& entry : counts) distinct.insert(entry.second);
  return join(std::vector(distinct.begin(), distinct.end()), " or ");
}

void add_threads(std::vector<Block>& blocks, const Topology& topology) {
  std::map<int, int> cores_in_socket;
  std::map<int, int> threads_in_core;
  Table table{{"Topology"}, {"HWThread", "Thread", "Core", "Die", "Socket", "NUMA", "Available"}};
  for (const Cpu& cpu : cpus_by_id(topology)) {
    if (++threads_in_core[cpu.core] == 1) ++cores_in_socket[cpu.socket];
    table.rows.push_back({cpu.id, cpu.thread, cpu.core, cpu.die, cpu.socket,
                          cpu.numa == no_node ? Cell::number(std::nullopt) : Cell(cpu.numa),
                          cpu.allowed ? "*" : ""});
  }
  Fields sockets{"Sockets"};
  for (const auto& [socket, cpus] : topology.cpus_by(&Cpu::socket)) {
    sockets.rows.emplace_back(text("Socket {}", socket), in_parentheses(cpus));
  }
  blocks.insert(blocks.end(), {Heading{"Hardware Thread Topology"},
                               Fields{"Hardware Thread Topology",
                                      {{"Sockets", cores_in_socket.size()},
                                       {"Cores per socket", distinct_counts(cores_in_socket)},
                                       {"Threads per core", distinct_counts(threads_in_core)}}},
                               table, sockets});
}

/// One entry for each level and size: hybrid CPUs have several sizes on one level.
void add_caches(std::vector<Block>& blocks, const Topology& topology) {
  std::vector<std::pair<const Cache*, std::vector<std::string>>> kinds;
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction) continue;
    auto kind = std::ranges::find_if(kinds, [&](const auto& known) {
      return known.first->level == cache.level && known.first->size_bytes == cache.size_bytes;
    });
    if (kind == kinds.end()) kind = kinds.insert(kind, {&cache, {}});
    kind->second.push_back(in_parentheses(topology.in_compact_order(cache.cpus)));
  }
  blocks.emplace_back(Heading{"Cache Topology"});
  if (kinds.empty()) blocks.emplace_back(Lines{{"n/a: this machine does not report its caches"}});
  for (const auto& [cache, groups] : kinds) {
    blocks.emplace_back(Fields{text("Cache Topology L{}", cache->level),
                               {{"Level", cache->level},
                                {"Size", Cell::cache_size(cache->size_bytes)},
                                {"Cache groups", join(groups, " ")}}});
  }
}

void add_nodes(std::vector<Block>& blocks, const Topology& topology) {
  blocks.emplace_back(Heading{"NUMA Topology"});
  blocks.emplace_back(Fields{"NUMA Topology", {{"NUMA domains", topology.nodes.size()}}});
  for (const NumaNode& node : topology.nodes) {
    std::vector<int> distances;
    for (const auto& entry : node.distances) distances.push_back(entry.second);
    blocks.emplace_back(
        Fields{text("NUMA Topology {}", node.id),
               {{"Domain", node.id},
                {"Processors", in_parentheses(topology.in_compact_order(node.cpus))},
                {"Distances", distances.empty() ? "n/a (not recorded)" : join(distances, " ")},
                {"Total memory", Cell::memory_size(node.memory_bytes)}}});
  }
}

}  // namespace

Report topology_report(const Topology& topology) {
  Report report{"topology", topology_data(topology), {Fields{"Info", {{"CPU name", topology.cpu_name}}}}};
  add_threads(report.blocks, topology);
  add_caches(report.blocks, topology);
  add_nodes(report.blocks, topology);
  return report;
}

}  // namespace numawise
