#include <algorithm>

#include "base/format.hpp"
#include "model/health.hpp"
#include "report/cell.hpp"
#include "topology/power.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

void compare_memory(const Topology& before, const Topology& now, std::vector<HealthFinding>& findings) {
  // What the kernel and the firmware reserve differs from boot to boot, by less than any module holds.
  constexpr double slack = 0.03;
  for (const NumaNode& node : before.nodes) {
    const NumaNode* same = now.node(node.id);
    if (same == nullptr) {
      findings.push_back({Health::critical, "missing-memory", text("NUMA node {} is missing", node.id)});
      continue;
    }
    if (!node.memory_bytes || !same->memory_bytes) continue;
    const auto had = static_cast<double>(*node.memory_bytes);
    const auto has = static_cast<double>(*same->memory_bytes);
    if (std::abs(has - had) <= slack * had) continue;
    findings.push_back(
        {has < had ? Health::critical : Health::warning, has < had ? "missing-memory" : "changed-hardware",
         text("node {} has {} of memory, not {}", node.id, Cell::in_unit(has, 1e9, "GB", 1).shown,
              Cell::in_unit(had, 1e9, "GB", 1).shown)});
  }
}

}  // namespace

Value::Object clock_settings(const Topology& topology, const CpuList& cpus) {
  std::optional<double> limit_hz;
  for (const ClockGroup& group : read_clock_groups(CpuSet(cpus) & topology.online_cpus())) {
    if (group.range.limit_hz) limit_hz = std::min(limit_hz.value_or(HUGE_VAL), *group.range.limit_hz);
  }
  const std::optional<TurboSwitch> turbo = read_turbo_switch();
  return {{"turbo", turbo ? Value(turbo->is_on) : Value()}, {"clock_limit_hz", limit_hz}};
}

std::vector<HealthFinding> compare_equipment(const Value& baseline, const Value& now) {
  const Topology before = topology_from(baseline["topology"]);
  const Topology after = topology_from(now["topology"]);
  std::vector<HealthFinding> findings;
  const auto of_cpus = [](const CpuSet& set) {
    return set.size() == 1 ? text("CPU {} is", set.to_list()) : text("CPUs {} are", set.to_list());
  };
  if (const CpuSet gone = before.online_cpus() - after.online_cpus(); !gone.empty())
    findings.push_back({Health::critical, "missing-cpus", of_cpus(gone) + " missing"});
  if (const CpuSet added = after.online_cpus() - before.online_cpus(); !added.empty())
    findings.push_back({Health::warning, "changed-hardware", of_cpus(added) + " new"});
  compare_memory(before, after, findings);
  if (before.cpu_name != after.cpu_name) {
    findings.push_back(
        {Health::warning, "changed-hardware",
         text("the CPU is {}, not {}", after.cpu_name.value_or("n/a"), before.cpu_name.value_or("n/a"))});
  }
  if (findings.empty() && baseline["fingerprint"] != now["fingerprint"])
    findings.push_back(
        {Health::warning, "changed-hardware", "the layout of cores, caches or NUMA nodes has changed"});
  for (const auto& [group, key] : {std::pair("machine", "kernel"),
                                   {"machine", "governor"},
                                   {"machine", "thp"},
                                   {"machine", "numa_balancing"},
                                   {"settings", "turbo"},
                                   {"settings", "clock_limit_hz"}}) {
    if (baseline[group][key] == now[group][key]) continue;
    findings.push_back(
        {Health::warning, "changed-setting",
         text("{} is {}, not {}", key, now[group][key].shown(), baseline[group][key].shown())});
  }
  return findings;
}

}  // namespace numawise
