#include "topo/checks.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "common/machine.hpp"
#include "memory/capacity.hpp"
#include "topology/power.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

using Verdict = Check::Verdict;

/// A check in the making.
struct Subject {
  const char* kind;
  const char* title;

  [[nodiscard]] Check ok(std::string state) const { return {kind, title, Verdict::ok, std::move(state)}; }
  [[nodiscard]] Check unknown(std::string why) const {
    return {kind, title, Verdict::unknown, std::move(why)};
  }
  [[nodiscard]] Check finding(std::string harm, std::string remedy) const {
    return {kind, title, Verdict::finding, std::move(harm), std::move(remedy)};
  }
};

Check check_governor(const MachineSettings& settings) {
  const Subject subject{"governor", "Governor"};
  if (!settings.governor) return subject.unknown("the kernel has no cpufreq driver here");
  const auto is_steady = [](std::string_view name) { return name == "performance" || name == "userspace"; };
  if (std::ranges::all_of(split(*settings.governor, ','), is_steady)) return subject.ok(*settings.governor);
  return subject.finding(
      text("the governor is {}, so the clock follows the load and short runs are slow", *settings.governor),
      "as root: cpupower frequency-set -g performance; in Slurm: --cpu-freq=Performance");
}

Check check_turbo() {
  const Subject subject{"turbo", "Turbo"};
  const std::optional<TurboSwitch> turbo = read_turbo_switch();
  if (!turbo) return subject.unknown("the kernel has no switch for it here");
  if (!turbo->is_on) return subject.ok("off");
  return subject.finding(
      "turbo is on, so the clock falls as more cores work or the chip warms, which bends scaling curves",
      text("as root: echo {} > {}", turbo->value_for_off, turbo->path));
}

Check check_huge_pages(const MachineSettings& settings) {
  const Subject subject{"thp", "THP"};
  const char* remedy = "as root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled";
  if (!settings.transparent_huge_pages) return subject.unknown("this kernel has no transparent huge pages");
  if (settings.transparent_huge_pages == "always") {
    return subject.finding(
        "transparent huge pages are always on, so page size depends on fragmentation and first touch places "
        "whole huge pages",
        remedy);
  }
  if (settings.transparent_huge_pages == "never") {
    return subject.finding("transparent huge pages are off, so TLB misses slow large working sets", remedy);
  }
  return subject.ok(*settings.transparent_huge_pages);
}

/// Balancing leaves alone any explicit policy, unless that carries a flag which invites it.
bool is_exempt_from_balancing() {
  constexpr int invites_balancing = 1 << 13;  // MPOL_F_NUMA_BALANCING, which older headers lack.
  int mode = MPOL_DEFAULT;
  return syscall(SYS_get_mempolicy, &mode, nullptr, 0, nullptr, 0) == 0 && mode != MPOL_DEFAULT &&
         (mode & invites_balancing) == 0;
}

Check check_balancing(const MachineSettings& settings, const Topology& topology) {
  const Subject subject{"numa_balancing", "NUMA balancing"};
  if (topology.nodes.size() == 1) return subject.ok("it has no effect with one NUMA node");
  if (!settings.numa_balancing) return subject.unknown("this kernel has no automatic NUMA balancing");
  if (!*settings.numa_balancing) return subject.ok("off");
  if (is_exempt_from_balancing()) return subject.ok("on, but not under this process's memory policy");
  return subject.finding("automatic NUMA balancing is on, so the kernel faults and moves pages during a run",
                         "pin --no-numa-balancing; or as root: sysctl kernel.numa_balancing=0");
}

Check check_page_cache(const Topology& topology) {
  const Subject subject{"page_cache", "Page cache"};
  if (topology.nodes.size() == 1) return subject.ok("with one NUMA node, pages have nowhere to spill");
  std::vector<std::string> filled;
  NodeSet nodes;
  for (const NumaNode& node : topology.nodes) {
    if (node.memory_bytes.value_or(0) == 0 || !node.allowed) continue;
    const std::optional<NodeMemory> memory = read_node_memory(node.id);
    if (!memory) return subject.unknown("the kernel does not report each node's memory");
    const double share =
        static_cast<double>(memory->cache_bytes) / static_cast<double>(node.memory_bytes.value_or(1));
    if (share < 0.25) continue;
    filled.push_back(text("{} of node {}", Cell::percent(share).shown, node.id));
    nodes.insert(node.id);
  }
  if (filled.empty()) return subject.ok("under a quarter of each node");
  return subject.finding(
      text("page cache fills {}, so new pages spill to other nodes", join(filled, ", ")),
      text("pin -S --mem membind:{}; or as root: sync; echo 1 > /proc/sys/vm/drop_caches", nodes.to_list()));
}

Check check_counters() {
  const Subject subject{"counter_permissions", "Counters"};
  const std::optional<std::int64_t> level = read_system_number("/proc/sys/kernel/perf_event_paranoid");
  if (!level) return subject.unknown("this kernel has no perf events");
  const std::string state = text("kernel.perf_event_paranoid is {}", *level);
  if (*level <= 0) return subject.ok(state);
  if (*level <= 2) return subject.ok(state + ": users can count their own programs, but not whole CPUs");
  return subject.finding(state + ", so only root can count events",
                         "as root: sysctl kernel.perf_event_paranoid=2, or 0 to allow counting whole CPUs");
}

}  // namespace

std::vector<Check> run_checks(const Topology& topology) {
  const MachineSettings settings = read_machine_settings(topology);
  return {check_governor(settings),   check_turbo(),
          check_huge_pages(settings), check_balancing(settings, topology),
          check_page_cache(topology), check_counters()};
}

Report checks_report(const std::vector<Check>& checks, const Topology& topology) {
  Value::Array all;
  Value::Array findings;
  Fields fields{"Checks"};
  for (const Check& check : checks) {
    const bool is_finding = check.verdict == Verdict::finding;
    const char* verdict = is_finding ? "finding" : (check.verdict == Verdict::ok ? "ok" : "n/a");
    all.emplace_back(Value::Object{{"kind", check.kind},
                                   {"verdict", verdict},
                                   {"text", check.text},
                                   {"remedy", text_or_null(check.remedy)}});
    fields.rows.emplace_back(check.title, text("{}: {}", is_finding ? "FINDING" : verdict, check.text));
    if (!is_finding) continue;
    findings.push_back(all.back());
    fields.rows.emplace_back("  Remedy", check.remedy);
  }
  fields.rows.emplace_back("Findings", findings.size());
  return {
      "checks", {{"machine", machine_value(topology)}, {"checks", all}, {"findings", findings}}, {fields}};
}

}  // namespace numawise
