#include "topo/topology_report.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "memory/placement.hpp"
#include "results/topology_data.hpp"

namespace numawise {
namespace {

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
  for (const int id : topology.online_cpus()) {
    const Cpu& cpu = topology.cpu(id);
    if (++threads_in_core[cpu.core] == 1) ++cores_in_socket[cpu.socket];
    table.rows.push_back({cpu.id, cpu.thread, cpu.core, cpu.die, cpu.socket,
                          cpu.numa == no_node ? Cell::number(std::nullopt) : Cell(cpu.numa),
                          cpu.allowed ? "*" : ""});
  }
  Fields counts{"Hardware Thread Topology",
                {{"Sockets", cores_in_socket.size()},
                 {"Cores per socket", distinct_counts(cores_in_socket)},
                 {"Threads per core", distinct_counts(threads_in_core)}}};
  const CpuSet disallowed = topology.online_cpus() - topology.allowed_cpus();
  if (!topology.offline_cpus.empty())
    counts.rows.emplace_back("Offline CPUs", topology.offline_cpus.to_list());
  if (!disallowed.empty()) counts.rows.emplace_back("Disallowed CPUs", disallowed.to_list());
  Fields sockets{"Sockets"};
  for (const auto& [socket, cpus] : topology.cpus_by(&Cpu::socket)) {
    sockets.rows.emplace_back(text("Socket {}", socket), in_parentheses(cpus));
  }
  blocks.insert(blocks.end(), {Heading{"Hardware Thread Topology"}, counts, table, sockets});
}

void add_kinds(std::vector<Block>& blocks, const Topology& topology) {
  Table table{{"Core Kinds"}, {"Core kind", "CPUs", "Base clock", "Maximum clock", "Name"}};
  for (const auto& [number, cpus] : topology.cpus_by(&Cpu::kind)) {
    const CoreKind& kind = topology.kinds.at(static_cast<std::size_t>(number));
    table.rows.push_back({text("K{}", table.rows.size()), CpuSet(cpus).to_list(), Cell::clock(kind.base_hz),
                          Cell::clock(kind.max_hz), kind.name});
  }
  if (table.rows.size() > 1) blocks.emplace_back(std::move(table));
}

void add_caches(std::vector<Block>& blocks, const Topology& topology, bool with_details) {
  const std::vector<CacheFamily> families = cache_families(topology);
  blocks.emplace_back(Heading{"Cache Topology"});
  if (families.empty()) blocks.emplace_back(Lines{{"n/a: this machine does not report its caches"}});
  for (const CacheFamily& family : families) {
    const Cache& cache = *family.example;
    Fields fields{text("Cache Topology L{}", cache.level),
                  {{"Level", cache.level}, {"Size", Cell::cache_size(cache.size_bytes)}}};
    if (with_details) std::ranges::copy(family.details().rows, std::back_inserter(fields.rows));
    fields.rows.emplace_back("Cache groups", family.groups_text());
    blocks.emplace_back(std::move(fields));
  }
}

std::string memory_text(const NumaNode& node, const Topology& topology) {
  if (!node.has_memory() && node.cpus.empty()) return "none";
  if (!node.has_memory()) return "none; its CPUs use domain " + memory_near(topology, node.cpus).to_list();
  return text("{} free of total {}{}", Cell::memory_size(node.free_bytes).shown,
              Cell::memory_size(node.memory_bytes).shown, node.allowed ? "" : " (not allowed here)");
}

Fields node_fields(const NumaNode& node, const Topology& topology) {
  Fields fields{text("NUMA Topology {}", node.id),
                {{text("Domain {}", node.id), ""},
                 {"Processors", in_parentheses(topology.in_compact_order(node.cpus))},
                 {"Memory", memory_text(node, topology)}}};
  if (node.memory_type) fields.rows.emplace_back("Memory type", node.memory_type);
  if (node.cpus.empty() && !node.near_cpus.empty())
    fields.rows.emplace_back("Nearest CPUs", node.near_cpus.to_list());
  const auto add_declared = [&](const char* label, std::optional<double> value, const Cell& shown) {
    if (value) fields.rows.emplace_back(label, shown.shown + " (declared by the firmware)");
    if (!value && node.cpus.empty() && node.has_memory())
      fields.rows.emplace_back(label, "n/a (the firmware declares none)");
  };
  add_declared("Bandwidth", node.declared_bytes_per_s,
               Cell::in_unit(node.declared_bytes_per_s, 1e9, "GB/s", 1));
  add_declared("Latency", node.declared_latency_s, Cell::in_unit(node.declared_latency_s, 1e-9, "ns", 0));
  std::vector<int> distances;
  distances.reserve(node.distances.size());
  for (const auto& entry : node.distances) distances.push_back(entry.second);
  fields.rows.emplace_back("Distances", distances.empty() ? "n/a (not recorded)" : join(distances, " "));
  return fields;
}

}  // namespace

std::string in_parentheses(const CpuList& cpus) {
  return cpus.empty() ? "( )" : text("( {} )", join(cpus, " "));
}

std::string CacheFamily::groups_text() const {
  std::vector<std::string> shown;
  std::ranges::transform(groups, std::back_inserter(shown), in_parentheses);
  return join(shown, " ");
}

Fields CacheFamily::details() const {
  std::map<int, int> sharers;
  for (const CpuList& cpus : groups) sharers[cpus.front()] = static_cast<int>(cpus.size());
  const char* inclusion = example->is_inclusive.value_or(false) ? "Inclusive" : "Non Inclusive";
  return {"Details",
          {{"Type", example->type == CacheType::data ? "Data cache" : "Unified cache"},
           {"Associativity", example->ways},
           {"Number of sets", example->sets()},
           {"Cache line size", example->line_bytes},
           {"Cache type", example->is_inclusive ? inclusion : "n/a (not reported)"},
           {"Shared by threads", distinct_counts(sharers)}}};
}

std::vector<CacheFamily> cache_families(const Topology& topology) {
  std::vector<CacheFamily> families;
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction) continue;
    auto family = std::ranges::find_if(families, [&](const CacheFamily& known) {
      const Cache& other = *known.example;
      return other.level == cache.level && other.size_bytes == cache.size_bytes && other.ways == cache.ways;
    });
    if (family == families.end()) family = families.insert(family, {&cache});
    family->groups.push_back(topology.in_compact_order(cache.cpus));
  }
  return families;
}

Report topology_report(const Topology& topology, bool with_cache_details) {
  Fields cpu{"Info", {{"CPU name", topology.cpu_name}, {"CPU type", topology.cpu_type}}};
  if (topology.cpu_stepping) cpu.rows.emplace_back("CPU stepping", topology.cpu_stepping);
  Report report{"topology", topology_data(topology), {cpu}};
  add_threads(report.blocks, topology);
  add_kinds(report.blocks, topology);
  add_caches(report.blocks, topology, with_cache_details);
  report.blocks.emplace_back(Heading{"NUMA Topology"});
  report.blocks.emplace_back(Fields{"NUMA Topology", {{"NUMA domains", topology.nodes.size()}}});
  for (const NumaNode& node : topology.nodes) report.blocks.emplace_back(node_fields(node, topology));
  return report;
}

}  // namespace numawise
