#include "topo/topology_data.hpp"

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

}  // namespace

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
