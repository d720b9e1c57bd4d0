#include "measure/setting_checks.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/capacity.hpp"
#include "memory/policy.hpp"
#include "topology/power.hpp"

namespace numawise {
namespace {

using Setting = SettingCheck::Kind;
using SettingVerdict = SettingCheck::Verdict;

SettingCheck check_governor(const MachineSettings& settings) {
  if (!settings.governor)
    return {Setting::governor, SettingVerdict::unknown, "the kernel has no cpufreq driver here"};
  const auto is_steady = [](std::string_view name) { return name == "performance" || name == "userspace"; };
  if (std::ranges::all_of(split(*settings.governor, ','), is_steady))
    return {Setting::governor, SettingVerdict::ok, *settings.governor};
  return {
      Setting::governor, SettingVerdict::finding,
      text("the governor is {}, so the clock follows the load and short runs are slow", *settings.governor),
      "as root: cpupower frequency-set -g performance; in Slurm: --cpu-freq=Performance"};
}

SettingCheck check_turbo() {
  const std::optional<TurboSwitch> turbo = read_turbo_switch();
  if (!turbo) return {Setting::turbo, SettingVerdict::unknown, "the kernel has no switch for it here"};
  if (!turbo->is_on) return {Setting::turbo, SettingVerdict::ok, "off"};
  return {Setting::turbo, SettingVerdict::finding,
          "turbo is on, so the clock falls as more cores work or the chip warms, which bends scaling curves",
          text("as root: echo {} > {}", turbo->value_for_off, turbo->path)};
}

SettingCheck check_huge_pages(const MachineSettings& settings) {
  const char* remedy = "as root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled";
  if (!settings.transparent_huge_pages)
    return {Setting::thp, SettingVerdict::unknown, "this kernel has no transparent huge pages"};
  if (settings.transparent_huge_pages == "always") {
    return {
        Setting::thp, SettingVerdict::finding,
        "transparent huge pages are always on, so page size depends on fragmentation and first touch places "
        "whole huge pages",
        remedy};
  }
  if (settings.transparent_huge_pages == "never") {
    return {Setting::thp, SettingVerdict::finding,
            "transparent huge pages are off, so TLB misses slow large working sets", remedy};
  }
  return {Setting::thp, SettingVerdict::ok, *settings.transparent_huge_pages};
}

SettingCheck check_balancing(const MachineSettings& settings, const Topology& topology) {
  if (topology.nodes.size() == 1)
    return {Setting::numa_balancing, SettingVerdict::ok, "it has no effect with one NUMA node"};
  if (!settings.numa_balancing)
    return {Setting::numa_balancing, SettingVerdict::unknown, "this kernel has no automatic NUMA balancing"};
  if (!*settings.numa_balancing) return {Setting::numa_balancing, SettingVerdict::ok, "off"};
  if (is_exempt_from_balancing())
    return {Setting::numa_balancing, SettingVerdict::ok, "on, but not under this process's memory policy"};
  return {Setting::numa_balancing, SettingVerdict::finding,
          "automatic NUMA balancing is on, so the kernel faults and moves pages during a run",
          "pin --no-numa-balancing; or as root: sysctl kernel.numa_balancing=0"};
}

SettingCheck check_page_cache(const Topology& topology) {
  if (topology.nodes.size() == 1)
    return {Setting::page_cache, SettingVerdict::ok, "with one NUMA node, pages have nowhere to spill"};
  std::vector<std::string> filled;
  NodeSet nodes;
  for (const NumaNode& node : topology.nodes) {
    if (node.memory_bytes.value_or(0) == 0 || !node.allowed) continue;
    const std::optional<NodeMemory> memory = read_node_memory(node.id);
    if (!memory)
      return {Setting::page_cache, SettingVerdict::unknown, "the kernel does not report each node's memory"};
    const double share =
        static_cast<double>(memory->cache_bytes) / static_cast<double>(node.memory_bytes.value_or(1));
    if (share < 0.25) continue;
    filled.push_back(text("{} of node {}", Cell::percent(share).shown, node.id));
    nodes.insert(node.id);
  }
  if (filled.empty()) return {Setting::page_cache, SettingVerdict::ok, "under a quarter of each node"};
  return {
      Setting::page_cache, SettingVerdict::finding,
      text("page cache fills {}, so new pages spill to other nodes", join(filled, ", ")),
      text("pin -S --mem membind:{}; or as root: sync; echo 1 > /proc/sys/vm/drop_caches", nodes.to_list())};
}

SettingCheck check_counters() {
  const std::optional<std::int64_t> level = read_system_number("/proc/sys/kernel/perf_event_paranoid");
  if (!level)
    return {Setting::counter_permissions, SettingVerdict::unknown, "this kernel has no perf events"};
  const std::string state = text("kernel.perf_event_paranoid is {}", *level);
  if (*level <= 0) return {Setting::counter_permissions, SettingVerdict::ok, state};
  if (*level <= 2)
    return {Setting::counter_permissions, SettingVerdict::ok,
            state + ": users can count their own programs, but not whole CPUs"};
  return {Setting::counter_permissions, SettingVerdict::finding, state + ", so only root can count events",
          "as root: sysctl kernel.perf_event_paranoid=2, or 0 to allow counting whole CPUs"};
}

}  // namespace

SettingChecks check_settings(const Topology& topology) {
  const MachineSettings settings = read_machine_settings(topology);
  return {settings,
          {check_governor(settings), check_turbo(), check_huge_pages(settings),
           check_balancing(settings, topology), check_page_cache(topology), check_counters()}};
}

std::vector<SettingCheck> SettingChecks::findings() const {
  std::vector<SettingCheck> found = checks;
  std::erase_if(found, [](const SettingCheck& check) { return check.verdict != SettingVerdict::finding; });
  return found;
}

Report settings_report(const SettingChecks& result) {
  constexpr std::array titles{"Governor", "Turbo", "THP", "NUMA balancing", "Page cache", "Counters"};
  Fields fields{"Checks"};
  for (const SettingCheck& check : result.checks) {
    const bool is_finding = check.verdict == SettingVerdict::finding;
    fields.rows.emplace_back(
        titles.at(static_cast<std::size_t>(check.kind)),
        text("{}: {}", is_finding ? "FINDING" : to_value(check.verdict).shown(), check.text));
    if (is_finding) fields.rows.emplace_back("  Remedy", check.remedy);
  }
  fields.rows.emplace_back("Findings", result.findings().size());
  return {"checks", to_value(result).members(), {fields}};
}

}  // namespace numawise
