#include "results/topology_data.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "topology/fingerprint.hpp"

namespace numawise {
namespace {

Value cpu_value(const Cpu& cpu) {
  return Value::Object{{"id", cpu.id},         {"thread", cpu.thread},
                       {"core", cpu.core},     {"die", cpu.die},
                       {"socket", cpu.socket}, {"numa", cpu.numa == no_node ? Value() : Value(cpu.numa)},
                       {"kind", cpu.kind},     {"allowed", cpu.allowed}};
}

Value node_value(const NumaNode& node) {
  return Value::Object{{"id", node.id},
                       {"cpus", node.cpus},
                       {"memory_bytes", node.memory_bytes},
                       {"free_bytes", node.free_bytes},
                       {"distances", node.distances},
                       {"allowed", node.allowed},
                       {"near_cpus", node.near_cpus},
                       {"memory_type", node.memory_type},
                       {"declared_bytes_per_s", node.declared_bytes_per_s},
                       {"declared_latency_s", node.declared_latency_s}};
}

const char* type_name(CacheType type) {
  if (type == CacheType::data) return "data";
  return type == CacheType::instruction ? "instruction" : "unified";
}

Value cache_value(const Cache& cache) {
  return Value::Object{{"level", cache.level},           {"type", type_name(cache.type)},
                       {"size_bytes", cache.size_bytes}, {"cpus", cache.cpus},
                       {"line_bytes", cache.line_bytes}, {"ways", cache.ways},
                       {"sets", cache.sets()},           {"inclusive", cache.is_inclusive}};
}

int saved_id(const Value& value) {
  if (const std::optional<int> id = value.id()) return *id;
  throw Error("its topology is damaged");
}

CpuSet saved_cpus(const Value& list, const Topology& topology) {
  return CpuSet(list.ids()) & topology.online_cpus();
}

void read_saved_cpus(const Value& list, Topology& topology) {
  for (const Value& cpu : list.items()) {
    topology.cpus.push_back({.id = saved_id(cpu["id"]),
                             .thread = saved_id(cpu["thread"]),
                             .core = saved_id(cpu["core"]),
                             .die = saved_id(cpu["die"]),
                             .socket = saved_id(cpu["socket"]),
                             .numa = cpu["numa"].is_null() ? no_node : saved_id(cpu["numa"]),
                             .kind = saved_id(cpu["kind"]),
                             .allowed = cpu["allowed"].flag().value_or(true)});
  }
  std::ranges::sort(topology.cpus, {}, [](const Cpu& cpu) { return std::pair(cpu.core, cpu.thread); });
  for (const Cpu& cpu : topology.cpus) {
    const std::size_t position = topology.positions.size();
    const Cpu& before = topology.cpus[position == 0 ? 0 : position - 1];
    if (!topology.positions.emplace(cpu.id, position).second ||
        (before.core == cpu.core && before.socket != cpu.socket))
      throw Error("its topology is damaged");
    topology.kinds.resize(std::max(topology.kinds.size(), static_cast<std::size_t>(cpu.kind) + 1));
  }
  if (topology.cpus.empty()) throw Error("its topology has no CPUs");
}

}  // namespace

Topology topology_from(const Value& data) {
  Topology topology{data["cpu_name"].string(), data["cpu_type"].string(), data["cpu_stepping"].string()};
  read_saved_cpus(data["cpus"], topology);
  topology.offline_cpus = CpuSet(data["offline_cpus"].ids());
  for (const Value& kind : data["core_kinds"].items()) {
    if (const auto id = static_cast<std::size_t>(saved_id(kind["id"])); id < topology.kinds.size())
      topology.kinds[id] = {kind["name"].string(), kind["base_hz"].number(), kind["max_hz"].number()};
  }
  const CpuSet online = topology.online_cpus();
  for (const Value& cache : data["caches"].items()) {
    const CacheType type = cache["type"] == "data"          ? CacheType::data
                           : cache["type"] == "instruction" ? CacheType::instruction
                                                            : CacheType::unified;
    const CpuSet cpus = CpuSet(cache["cpus"].ids()) & online;
    if (cpus.empty()) continue;
    topology.caches.push_back({saved_id(cache["level"]), type, cache["size_bytes"].count(), cpus,
                               cache["line_bytes"].count(), cache["ways"].count(),
                               cache["inclusive"].flag()});
  }
  for (const Value& saved : data["numa_nodes"].items()) {
    NumaNode node{.id = saved_id(saved["id"]),
                  .cpus = saved_cpus(saved["cpus"], topology),
                  .memory_bytes = saved["memory_bytes"].count(),
                  .allowed = saved["allowed"].flag().value_or(true),
                  .near_cpus = saved_cpus(saved["near_cpus"], topology),
                  .memory_type = saved["memory_type"].string()};
    for (const auto& [other, distance] : saved["distances"].members())
      node.distances[saved_id(to_unsigned(other))] = saved_id(distance);
    topology.nodes.push_back(std::move(node));
  }
  return topology;
}

Value::Object topology_data(const Topology& topology) {
  Value::Array cpus;
  for (const int id : topology.online_cpus()) cpus.push_back(cpu_value(topology.cpu(id)));
  Value::Array kinds;
  for (const auto& [number, members] : topology.cpus_by(&Cpu::kind)) {
    const CoreKind& kind = topology.kinds.at(static_cast<std::size_t>(number));
    kinds.emplace_back(Value::Object{{"id", number},
                                     {"cpus", CpuSet(members)},
                                     {"name", kind.name},
                                     {"base_hz", kind.base_hz},
                                     {"max_hz", kind.max_hz}});
  }
  Value::Array nodes;
  for (const NumaNode& node : topology.nodes) nodes.push_back(node_value(node));
  Value::Array caches;
  for (const Cache& cache : topology.caches) caches.push_back(cache_value(cache));
  return {{"cpu_name", topology.cpu_name},
          {"cpu_type", topology.cpu_type},
          {"cpu_stepping", topology.cpu_stepping},
          {"fingerprint", fingerprint(topology)},
          {"cpus", cpus},
          {"offline_cpus", topology.offline_cpus},
          {"core_kinds", kinds},
          {"numa_nodes", nodes},
          {"caches", caches}};
}

}  // namespace numawise
