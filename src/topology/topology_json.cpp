#include "topology/topology_json.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "report/json_mapping.hpp"

namespace numawise {

auto names_of(CacheType /*type*/) { return std::array{"data", "instruction", "unified"}; }

namespace {

// Each of these serves for writing and for reading, like a map_json().

constexpr auto map_cpu_model = [](auto& json, auto& topology) {
  json("cpu_name", topology.cpu_name);
  json("cpu_type", topology.cpu_type);
  json("cpu_stepping", topology.cpu_stepping);
};

constexpr auto map_cpu = [](auto& json, auto& cpu) {
  json("id", cpu.id);
  json("thread", cpu.thread);
  json("core", cpu.core);
  json("die", cpu.die);
  json("socket", cpu.socket);
  json.node_or_null("numa", cpu.numa);
  json("kind", cpu.kind);
  json("allowed", cpu.allowed);
};

struct NumberedKind : CoreKind {
  int id = 0;
  CpuSet cpus{};
};

constexpr auto map_kind = [](auto& json, auto& kind) {
  json("id", kind.id);
  json("cpus", kind.cpus);
  json("name", kind.name);
  json("base_hz", kind.base_hz);
  json("max_hz", kind.max_hz);
};

constexpr auto map_node = [](auto& json, auto& node) {
  json("id", node.id);
  json("cpus", node.cpus);
  json("memory_bytes", node.memory_bytes);
  json("free_bytes", node.free_bytes);
  json("distances", node.distances);
  json("allowed", node.allowed);
  json("near_cpus", node.near_cpus);
  json("memory_type", node.memory_type);
  json("declared_bytes_per_s", node.declared_bytes_per_s);
  json("declared_latency_s", node.declared_latency_s);
};

constexpr auto map_cache = [](auto& json, auto& cache) {
  json("level", cache.level);
  json("type", cache.type);
  json("size_bytes", cache.size_bytes);
  json("cpus", cache.cpus);
  json("line_bytes", cache.line_bytes);
  json("ways", cache.ways);
  json.derived("sets", [&] { return cache.sets(); });
  json("inclusive", cache.is_inclusive);
};

struct TopologyWriter : JsonWriter {
  void node_or_null(const char* key, int node) {
    (*this)(key, node == no_node ? std::nullopt : std::optional(node));
  }
};

int saved_id(const Value& value) {
  if (const std::optional<int> id = value.id()) return *id;
  throw Error("its topology is damaged");
}

/// Unlike a measured figure, a number that gives the machine its shape cannot be left out.
struct TopologyReader : JsonReader {
  using JsonReader::operator();
  void operator()(const char* key, int& id) const { id = saved_id(object[key]); }
  void operator()(const char* key, bool& allowed) const { allowed = object[key].flag().value_or(true); }
  void operator()(const char* key, CacheType& type) const {
    type = try_from_value<CacheType>(object[key]).value_or(CacheType::unified);
  }
  void operator()(const char* key, std::map<int, int>& distances) const {
    for (const auto& [node, distance] : object[key].members())
      distances[saved_id(to_unsigned(node))] = saved_id(distance);
  }
  void node_or_null(const char* key, int& node) const {
    node = object[key].is_null() ? no_node : saved_id(object[key]);
  }
};

Value write_parts(const auto& parts, auto mapping) {
  Value::Array list;
  for (const auto& part : parts) {
    TopologyWriter json;
    mapping(json, part);
    list.emplace_back(std::move(json.members));
  }
  return list;
}

template <typename Part>
std::vector<Part> read_parts(const Value& list, auto mapping) {
  std::vector<Part> parts;
  for (const Value& item : list.items()) {
    const TopologyReader json{{item}};
    mapping(json, parts.emplace_back());
  }
  return parts;
}

/// Puts them in compact order, and checks that they fit together.
void index_saved_cpus(Topology& topology) {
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

Value::Object topology_data(const Topology& topology) {
  std::vector<Cpu> cpus = topology.cpus;
  std::ranges::sort(cpus, {}, &Cpu::id);
  std::vector<NumberedKind> kinds;
  for (const auto& [id, members] : topology.cpus_by(&Cpu::kind))
    kinds.push_back({topology.kinds.at(static_cast<std::size_t>(id)), id, CpuSet(members)});
  JsonWriter json;
  map_cpu_model(json, topology);
  json("fingerprint", fingerprint(topology));
  json("cpus", write_parts(cpus, map_cpu));
  json("offline_cpus", topology.offline_cpus);
  json("core_kinds", write_parts(kinds, map_kind));
  json("numa_nodes", write_parts(topology.nodes, map_node));
  json("caches", write_parts(topology.caches, map_cache));
  return std::move(json.members);
}

Topology topology_from(const Value& data) {
  Topology topology{.cpus = read_parts<Cpu>(data["cpus"], map_cpu),
                    .caches = read_parts<Cache>(data["caches"], map_cache),
                    .nodes = read_parts<NumaNode>(data["numa_nodes"], map_node),
                    .offline_cpus = CpuSet(data["offline_cpus"].ids())};
  const JsonReader json{data};
  map_cpu_model(json, topology);
  index_saved_cpus(topology);
  for (const NumberedKind& kind : read_parts<NumberedKind>(data["core_kinds"], map_kind)) {
    if (const auto id = static_cast<std::size_t>(kind.id); id < topology.kinds.size())
      topology.kinds[id] = static_cast<const CoreKind&>(kind);
  }
  const CpuSet online = topology.online_cpus();
  for (Cache& cache : topology.caches) cache.cpus = cache.cpus & online;
  std::erase_if(topology.caches, [](const Cache& cache) { return cache.cpus.empty(); });
  for (NumaNode& node : topology.nodes) {
    node.cpus = node.cpus & online;
    node.near_cpus = node.near_cpus & online;
  }
  return topology;
}

}  // namespace numawise
