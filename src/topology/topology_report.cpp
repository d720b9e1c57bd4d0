#include "topology/topology_report.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "report/json_mapping.hpp"
#include "topology/device_report.hpp"
#include "topology/machine_drawing.hpp"
#include "topology/power.hpp"
#include "topology/topology_json.hpp"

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

constexpr const char* not_live = "it is known only on the machine itself";

struct PowerSettings {
  std::vector<ClockGroup> clocks{};
  std::string no_clocks = not_live;
  std::optional<bool> turbo{};
  std::string no_turbo = not_live;
  std::vector<PowerLimit> limits{};
  std::string no_limits = not_live;

  static void map_json(auto& json, auto& self) {
    json("clocks", self.clocks);
    json.or_null("clocks_reason", self.no_clocks);
    json("turbo", self.turbo);
    json.or_null("turbo_reason", self.no_turbo);
    json("limits", self.limits);
    json.or_null("limits_reason", self.no_limits);
  }
};

PowerSettings read_power_settings(const Topology& topology) {
  PowerSettings power{.clocks = read_clock_groups(topology.online_cpus()), .limits = read_power_limits()};
  if (const std::optional<TurboSwitch> turbo = read_turbo_switch()) power.turbo = turbo->is_on;
  power.no_clocks = power.clocks.empty() ? "the kernel has no cpufreq driver here" : "";
  power.no_turbo = power.turbo ? "" : "the kernel has no switch for it here";
  power.no_limits = power.limits.empty() ? "the kernel has no powercap driver here" : "";
  return power;
}

void add_power(Report& report, const PowerSettings& power) {
  std::vector<Block>& blocks = report.blocks;
  report.data.emplace_back("power", to_value(power));
  blocks.emplace_back(Heading{"Clocks and Power"});
  for (const auto& [range, cpus] : power.clocks) {
    // With turbo off or unknown to the driver, the maximum is no more than the base clock.
    const bool shows_turbo = range.base_hz && range.max_hz && *range.max_hz > *range.base_hz * 1.01;
    blocks.emplace_back(Fields{"Clocks",
                               {{"CPUs", cpus.to_list()},
                                {"Minimum clock", Cell::clock(range.min_hz)},
                                {"Base clock", Cell::clock(range.base_hz)},
                                {shows_turbo ? "Turbo clock" : "Maximum clock", Cell::clock(range.max_hz)},
                                {"Present limit", Cell::clock(range.limit_hz)},
                                {"Governor", range.governor}}});
  }
  if (power.clocks.empty()) blocks.emplace_back(Fields{"Clocks", {{"Clocks", "n/a: " + power.no_clocks}}});
  const char* turbo = power.turbo.value_or(false) ? "on" : "off";
  blocks.emplace_back(Fields{"Turbo", {{"Turbo", power.turbo ? turbo : "n/a: " + power.no_turbo}}});
  Table table{{"Power Limits"}, {"Zone", "Limit", "Power", "Averaged over", "Enforced"}};
  for (const PowerLimit& limit : power.limits) {
    table.rows.push_back({limit.zone, limit.name, Cell::in_unit(limit.watts, 1, "W", 1),
                          Cell::in_unit(limit.window_s, 1, "s", 4), Value(limit.is_enabled).shown()});
  }
  blocks.push_back(power.limits.empty()
                       ? Block(Fields{"Power Limits", {{"Power limits", "n/a: " + power.no_limits}}})
                       : Block(table));
}

void add_clock(Report& report, const Topology& topology, bool is_live) {
  auto& rows = std::get<Fields>(report.blocks.front()).rows;
  if (!is_live) {
    report.data.emplace_back("clock", Value::Object{{"hz", Value()}, {"cpu", Value()}, {"reason", not_live}});
    rows.emplace_back("CPU clock", text("n/a: {}", not_live));
    return;
  }
  const int cpu = topology.in_compact_order(own_affinity()).front();
  const double hertz = measure_clock_hz(cpu);
  report.data.emplace_back("clock", Value::Object{{"hz", hertz}, {"cpu", cpu}, {"reason", Value()}});
  rows.emplace_back("CPU clock", Cell::clock(hertz));
  rows.emplace_back("Clock measured on", text("CPU {}, alone and running scalar code", cpu));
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

Report topology_report(const Topology& topology, const TopologyParts& parts, bool is_live) {
  Fields cpu{"Info", {{"CPU name", topology.cpu_name}, {"CPU type", topology.cpu_type}}};
  if (topology.cpu_stepping) cpu.rows.emplace_back("CPU stepping", topology.cpu_stepping);
  Report report{"topology", topology_data(topology), {cpu}};
  add_threads(report.blocks, topology);
  add_kinds(report.blocks, topology);
  add_caches(report.blocks, topology, parts.cache_details);
  report.blocks.emplace_back(Heading{"NUMA Topology"});
  report.blocks.emplace_back(Fields{"NUMA Topology", {{"NUMA domains", topology.nodes.size()}}});
  for (const NumaNode& node : topology.nodes) report.blocks.emplace_back(node_fields(node, topology));
  if (parts.clock) add_clock(report, topology, is_live);
  add_devices_and_power(report, topology, parts, is_live);
  if (parts.drawing)
    report.blocks.insert(report.blocks.end(), {Heading{"Graphical:"}, draw_machine(topology)});
  if (parts.devices) report.blocks.insert(report.blocks.begin(), device_overview(topology));
  report.title = "Topology";
  report.summary = machine_summary(topology);
  return report;
}

void add_devices_and_power(Report& report, const Topology& topology, const TopologyParts& parts,
                           bool is_live) {
  if (parts.devices) add_devices(report, topology);
  if (parts.power) add_power(report, is_live ? read_power_settings(topology) : PowerSettings());
}

std::string machine_summary(const Topology& topology) {
  return text("The machine has {} with {} and {} in all, and {}.",
              count_of(topology.cpus_by(&Cpu::socket).size(), "socket"),
              count_of(topology.cpus_by(&Cpu::core).size(), "core"), count_of(topology.cpus.size(), "CPU"),
              count_of(topology.nodes.size(), "NUMA node"));
}

}  // namespace numawise
