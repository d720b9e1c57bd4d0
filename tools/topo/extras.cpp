#include "topo/extras.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "topology/core_clock.hpp"
#include "topology/power.hpp"

namespace numawise {
namespace {

constexpr const char* not_live = "it is known only on the machine itself";

Value add_clock_groups(std::vector<Block>& blocks, const std::vector<ClockGroup>& groups,
                       const std::string& reason) {
  Value::Array data;
  for (const auto& [range, cpus] : groups) {
    data.emplace_back(Value::Object{{"cpus", cpus},
                                    {"min_hz", range.min_hz},
                                    {"base_hz", range.base_hz},
                                    {"max_hz", range.max_hz},
                                    {"limit_hz", range.limit_hz},
                                    {"governor", range.governor}});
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
  if (groups.empty()) blocks.emplace_back(Fields{"Clocks", {{"Clocks", "n/a: " + reason}}});
  return data;
}

Value add_limits(std::vector<Block>& blocks, const std::vector<PowerLimit>& limits,
                 const std::string& reason) {
  Value::Array data;
  Table table{{"Power Limits"}, {"Zone", "Limit", "Power", "Averaged over", "Enforced"}};
  for (const PowerLimit& limit : limits) {
    data.emplace_back(Value::Object{{"zone", limit.zone},
                                    {"name", limit.name},
                                    {"watts", limit.watts},
                                    {"window_s", limit.window_s},
                                    {"enabled", limit.is_enabled}});
    const char* enforced = limit.is_enabled.value_or(false) ? "yes" : "no";
    table.rows.push_back({limit.zone, limit.name, Cell::in_unit(limit.watts, 1, "W", 1),
                          Cell::in_unit(limit.window_s, 1, "s", 4), limit.is_enabled ? enforced : "n/a"});
  }
  blocks.push_back(limits.empty() ? Block(Fields{"Power Limits", {{"Power limits", "n/a: " + reason}}})
                                  : Block(table));
  return data;
}

}  // namespace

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

void add_devices(Report& report, const Topology& topology) {
  Value::Array data;
  report.blocks.emplace_back(Heading{"Devices"});
  if (topology.devices.empty()) report.blocks.emplace_back(Lines{{"No GPU or network card was found."}});
  for (const Device& device : topology.devices) {
    const bool is_gpu = device.kind == Device::Kind::gpu;
    const std::string domain = is_gpu ? text("G{}", data.size()) : "";  // GPUs come first.
    const NodeSet nodes = topology.nodes_of(device.near_cpus);
    data.emplace_back(Value::Object{{"type", is_gpu ? "gpu" : "network"},
                                    {"domain", text_or_null(domain)},
                                    {"bus_id", device.bus_id},
                                    {"model", device.model},
                                    {"names", device.names},
                                    {"cpus", device.near_cpus},
                                    {"numa_nodes", nodes}});
    Fields fields{"Device", {{"Device", is_gpu ? "GPU " + domain : "Network card"}}};
    if (device.bus_id)
      fields.rows.insert(fields.rows.end(), {{"Bus address", device.bus_id}, {"Model", device.model}});
    if (!device.names.empty()) fields.rows.emplace_back("Names", join(device.names, " "));
    fields.rows.insert(fields.rows.end(),
                       {{"Nearest CPUs", device.near_cpus.to_list()}, {"Nearest domains", nodes.to_list()}});
    report.blocks.emplace_back(std::move(fields));
  }
  report.data.emplace_back("devices", data);
}

void add_power(Report& report, const Topology& topology, bool is_live) {
  const auto groups = is_live ? read_clock_groups(topology.online_cpus()) : std::vector<ClockGroup>();
  const auto turbo = is_live ? read_turbo_switch() : std::nullopt;
  const auto limits = is_live ? read_power_limits() : std::vector<PowerLimit>();
  const std::string no_clocks = is_live ? "the kernel has no cpufreq driver here" : not_live;
  const std::string no_turbo = is_live ? "the kernel has no switch for it here" : not_live;
  const std::string no_limits = is_live ? "the kernel has no powercap driver here" : not_live;

  report.blocks.emplace_back(Heading{"Clocks and Power"});
  const Value clocks = add_clock_groups(report.blocks, groups, no_clocks);
  const char* state = turbo && turbo->is_on ? "on" : "off";
  report.blocks.emplace_back(Fields{"Turbo", {{"Turbo", turbo ? state : "n/a: " + no_turbo}}});
  const Value caps = add_limits(report.blocks, limits, no_limits);
  report.data.emplace_back("power",
                           Value::Object{{"clocks", clocks},
                                         {"clocks_reason", text_or_null(groups.empty() ? no_clocks : "")},
                                         {"turbo", turbo ? Value(turbo->is_on) : Value()},
                                         {"turbo_reason", text_or_null(turbo ? "" : no_turbo)},
                                         {"limits", caps},
                                         {"limits_reason", text_or_null(limits.empty() ? no_limits : "")}});
}

}  // namespace numawise
