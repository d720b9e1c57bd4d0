#include "model/health.hpp"

#include <algorithm>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "measure/stream.hpp"
#include "model/ceilings.hpp"
#include "model/cpu_health.hpp"
#include "model/profile_plan.hpp"
#include "report/cell.hpp"
#include "results/figures.hpp"

namespace numawise {
namespace {

constexpr double budget_seconds = 8;
constexpr std::size_t most_attempts = 8;
constexpr double busy_share = 0.4;  ///< Of a CPU's time.
constexpr const char* new_baseline = "make a new one with 'bench node -o node.json'";

struct CheckedCpu {
  HealthProbe clock;
  bool was_free = false;
};

struct CheckedNode {
  int id = 0;
  StreamPlan plan;
  HealthProbe bandwidth;
  bool is_wrong = false;
};

class HealthCheck {
 public:
  HealthCheck(const Value& baseline, const Topology& topology, double tolerance)
      : topology_(topology), tolerance_(tolerance) {
    for (const Value* result : results_in_part(baseline, "clock")) add_cpus(*result);
    if (baseline["complete"] != true || results_in_part(baseline, "clock").empty())
      throw Error("the baseline is not a complete profile", new_baseline);
    for (const Value& result : baseline["results"].items()) {
      if (result["part"] == "numa" && result["is_local"] == true) add_node(result);
    }
  }

  void measure() {
    const double started_at = monotonic_seconds();
    double round_seconds = 0;
    for (std::size_t attempt = 0; attempt < most_attempts && !(cpus_are_well() && nodes_are_well());
         ++attempt) {
      // The pause lets a passing disturbance pass. The second round is taken however long the first was.
      constexpr double pause_seconds = 0.4;
      if (attempt > 1 && monotonic_seconds() - started_at + pause_seconds + round_seconds > budget_seconds)
        return;
      if (attempt > 0) std::this_thread::sleep_for(std::chrono::duration<double>(pause_seconds));
      const double round_started_at = monotonic_seconds();
      if (!cpus_are_well()) measure_cpus();
      for (CheckedNode& node : nodes_) {
        if (falls_short(node.bandwidth)) measure_node(node);
      }
      round_seconds = monotonic_seconds() - round_started_at;
    }
  }

  void judge(HealthReport& report) const {
    const CpuSet busy = judge_other_work(report);
    judge_cpus(report, busy);
    for (const CheckedNode& node : nodes_) {
      const HealthProbe& probe = report.probes.emplace_back(node.bandwidth);
      if (node.is_wrong)
        report.findings.push_back(
            {Health::critical, "wrong_result", text("node {} gave a wrong result", node.id)});
      if (!falls_short(probe)) continue;
      report.findings.push_back(slowness(
          "slow_node", !(cpus_around(node) & busy).empty(),
          text("node {} reaches {}, not {}", node.id, Cell::in_unit(probe.best, 1e9, "GB/s", 1).shown,
               Cell::in_unit(probe.expected, 1e9, "GB/s", 1).shown)));
    }
    report.cpus = cpus_.size();
    report.nodes = nodes_.size();
  }

 private:
  /// Beside other work, it says nothing about the hardware.
  static HealthFinding slowness(const char* kind, bool is_beside_work, const std::string& figures) {
    if (!is_beside_work) return {Health::critical, kind, figures};
    return {Health::warning, kind, figures + ", which that work may explain"};
  }

  /// Those whose work competes with the measurement of that node.
  [[nodiscard]] CpuSet cpus_around(const CheckedNode& node) const {
    return topology_.node(node.id)->cpus | CpuSet(node.plan.cpus());
  }

  [[nodiscard]] bool falls_short(const HealthProbe& probe) const {
    return probe.best < (1 - tolerance_) * probe.expected;
  }
  [[nodiscard]] bool cpus_are_well() const {
    return std::ranges::all_of(
        cpus_, [&](const auto& entry) { return entry.second.was_free && !falls_short(entry.second.clock); });
  }
  [[nodiscard]] bool nodes_are_well() const {
    return std::ranges::none_of(nodes_, [&](const CheckedNode& node) { return falls_short(node.bandwidth); });
  }

  /// Those that are offline are reported as missing, and not measured.
  void add_cpus(const Value& result) {
    const CpuList cpus = result["cpus"].ids();
    const Value::Array& clocks = result["clocks_hz"].items();
    if (cpus.size() != clocks.size() ||
        !std::ranges::all_of(clocks, [](const Value& each) { return each.number() > 0; }))
      throw Error("the baseline's clocks are damaged", new_baseline);
    const CpuSet online = topology_.online_cpus();
    if (const CpuSet barred = (CpuSet(cpus) & online) - topology_.allowed_cpus(); !barred.empty()) {
      throw Error(text("the baseline covers CPUs {}, which this process may not use", barred.to_list()),
                  "check outside the job and outside slurmd's CPUs, as prologue.sh does, or make a baseline "
                  "with these CPUs");
    }
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      if (online.contains(cpus[i]))
        cpus_[cpus[i]] = {{text("clock of CPU {}", cpus[i]), "cycles_per_s", *clocks[i].number()}};
    }
  }

  void add_node(const Value& result) {
    const std::optional<Summary> rate = figure_in(result, "bytes_per_s");
    const std::optional<int> id = result["memory_node"].id();
    // Any other name could be that of a file, which would be compiled.
    const CompiledKernel triad = find_kernel("triad");
    const auto variant = std::ranges::find(triad.variants, result["variant"].shown(), &CompiledVariant::name);
    if (!rate || !id || !result["size_bytes"].count())
      throw Error("the baseline has no verified figure for " + quote(label_of(result)), new_baseline);
    if (variant == triad.variants.end() || !runs_here(variant->variant))
      throw Error(text("this CPU cannot run the baseline's {}", quote(result["variant"].shown())),
                  new_baseline);
    const CpuList cpus = result["cpus"].ids();
    const NumaNode* node = topology_.node(*id);
    const auto is_checked = [&](int cpu) { return cpus_.contains(cpu); };
    if (node == nullptr || !node->has_memory() || cpus.empty() || !std::ranges::all_of(cpus, is_checked))
      return;
    nodes_.push_back({node->id,
                      plan_stream({triad.kernel, {*variant}}, topology_, cpus,
                                  placement_on(topology_, node->id), result["size_bytes"].count()),
                      {text("bandwidth of node {}", node->id), "bytes_per_s", rate->median}});
    check_stream_fits(nodes_.back().plan);
  }

  /// Always all of them, since each one's clock depends on how many are busy.
  void measure_cpus() {
    CpuList list;
    for (const auto& entry : cpus_) list.push_back(entry.first);
    const std::vector<double> busy = watch_idle_cpus(list, 0.2);
    const std::vector<CpuHealth> found = measure_cpu_health(list);
    for (std::size_t i = 0; i < list.size(); ++i) {
      CheckedCpu& cpu = cpus_[list[i]];
      cpu.clock.best = std::max(cpu.clock.best, found[i].clock_hz);
      ++cpu.clock.attempts;
      cpu.was_free |= found[i].was_alone() && busy[i] < busy_share;
    }
  }

  void measure_node(CheckedNode& node) const {
    const StreamResult result = run_stream(node.plan, topology_, {.samples = 7, .total_seconds = 0.06});
    node.bandwidth.best =
        std::max(node.bandwidth.best, result.samples.rate(node.plan.work_per_sweep().bytes).median);
    ++node.bandwidth.attempts;
    node.is_wrong |= !result.verified;
  }

  /// Returns the CPUs that have other work: those that were never free, and where a node is slow, also those
  /// of processes that move about or that the baseline does not cover.
  CpuSet judge_other_work(HealthReport& report) const {
    CpuSet busy;
    for (const auto& [id, cpu] : cpus_) {
      if (!cpu.was_free) busy.insert(id);
    }
    CpuSet around_slow_nodes;
    for (const CheckedNode& node : nodes_) {
      if (falls_short(node.bandwidth)) around_slow_nodes = around_slow_nodes | cpus_around(node);
    }
    if (busy.empty() && around_slow_nodes.empty()) return busy;
    report.rivals = watch_for_rivals(0.25);
    for (const Rival& rival : report.rivals) {
      if (rival.load >= busy_share) busy = busy | (rival.cpus & around_slow_nodes);
    }
    std::erase_if(report.rivals, [&](const Rival& rival) { return (rival.cpus & busy).empty(); });
    report.is_busy = !busy.empty();
    if (!report.is_busy) return busy;
    report.findings.push_back({Health::warning, "taken_cpu",
                               text("other work keeps CPU {} busy: {}", busy.to_list(),
                                    report.rivals.empty() ? "no lasting process that this user can see, so "
                                                            "brief or hidden ones, interrupts or a hypervisor"
                                                          : name_rivals(report.rivals))});
    return busy;
  }

  void judge_cpus(HealthReport& report, const CpuSet& busy) const {
    for (const auto& entry : cpus_) report.probes.push_back(entry.second.clock);
    for (const bool is_beside_work : {false, true}) {
      CpuSet slow;
      const HealthProbe* slowest = nullptr;
      for (const auto& [id, cpu] : cpus_) {
        if (!falls_short(cpu.clock) || busy.contains(id) != is_beside_work) continue;
        slow.insert(id);
        if (slowest == nullptr || cpu.clock.best < slowest->best) slowest = &cpu.clock;
      }
      if (slowest == nullptr) continue;
      report.findings.push_back(
          slowness("slow_cpu", is_beside_work,
                   text("CPU {} runs at {}, not {}", slow.to_list(), Cell::clock(slowest->best).shown,
                        Cell::clock(slowest->expected).shown)));
    }
  }

  const Topology& topology_;
  double tolerance_;
  std::map<int, CheckedCpu> cpus_;
  std::vector<CheckedNode> nodes_;
};

}  // namespace

HealthReport check_health(const Value& baseline, const Value& now, const Topology& topology,
                          double tolerance) {
  HealthReport report{compare_equipment(baseline, now)};
  HealthCheck check(baseline, topology, tolerance);
  check.measure();
  check.judge(report);
  std::ranges::stable_sort(report.findings, std::greater(), &HealthFinding::severity);
  return report;
}

}  // namespace numawise
