#include <algorithm>

#include "base/format.hpp"
#include "model/health.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

void compare_memory(const Topology& before, const Topology& now, std::vector<HealthFinding>& findings) {
  using Kind = HealthFinding::Kind;
  // What the kernel and the firmware reserve differs from boot to boot, by less than any module holds.
  constexpr double slack = 0.03;
  for (const NumaNode& node : before.nodes) {
    const NumaNode* same = now.node(node.id);
    if (same == nullptr) {
      findings.push_back({Health::critical, Kind::missing_memory, text("NUMA node {} is missing", node.id)});
      continue;
    }
    if (!node.memory_bytes || !same->memory_bytes) continue;
    const auto had = static_cast<double>(*node.memory_bytes);
    const auto has = static_cast<double>(*same->memory_bytes);
    if (std::abs(has - had) <= slack * had) continue;
    findings.push_back(
        {has < had ? Health::critical : Health::warning,
         has < had ? Kind::missing_memory : Kind::changed_hardware,
         text("node {} has {} of memory, not {}", node.id, Cell::in_unit(has, 1e9, "GB", 1).shown,
              Cell::in_unit(had, 1e9, "GB", 1).shown)});
  }
}

}  // namespace

std::vector<HealthFinding> compare_equipment(const Profile& baseline, const Profile& now) {
  using Kind = HealthFinding::Kind;
  const Topology before = topology_from(baseline.topology);
  const Topology after = topology_from(now.topology);
  std::vector<HealthFinding> findings;
  const auto of_cpus = [](const CpuSet& set) {
    return set.size() == 1 ? text("CPU {} is", set.to_list()) : text("CPUs {} are", set.to_list());
  };
  if (const CpuSet gone = before.online_cpus() - after.online_cpus(); !gone.empty())
    findings.push_back({Health::critical, Kind::missing_cpus, of_cpus(gone) + " missing"});
  if (const CpuSet added = after.online_cpus() - before.online_cpus(); !added.empty())
    findings.push_back({Health::warning, Kind::changed_hardware, of_cpus(added) + " new"});
  compare_memory(before, after, findings);
  if (before.cpu_name != after.cpu_name) {
    findings.push_back(
        {Health::warning, Kind::changed_hardware,
         text("the CPU is {}, not {}", after.cpu_name.value_or("n/a"), before.cpu_name.value_or("n/a"))});
  }
  if (findings.empty() && baseline.fingerprint != now.fingerprint)
    findings.push_back(
        {Health::warning, Kind::changed_hardware, "the layout of cores, caches or NUMA nodes has changed"});
  const auto compare_setting = [&](const char* key, const Value& then, const Value& today) {
    if (then[key] != today[key])
      findings.push_back({Health::warning, Kind::changed_setting,
                          text("{} is {}, not {}", key, today[key].shown(), then[key].shown())});
  };
  for (const char* key : {"kernel", "governor", "thp", "numa_balancing"})
    compare_setting(key, to_value(baseline.machine), to_value(now.machine));
  for (const char* key : {"turbo", "clock_limit_hz"}) compare_setting(key, baseline.settings, now.settings);
  return findings;
}

}  // namespace numawise
