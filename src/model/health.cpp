#include "model/health.hpp"

#include <algorithm>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "measure/stream_point.hpp"

namespace numawise {
namespace {

constexpr double budget_seconds = 8;
constexpr std::size_t most_attempts = 8;
constexpr double busy_share = 0.4;  ///< Of a CPU's time.
constexpr const char* new_baseline = "make a new one with 'bench node -o node.json'";

/// A check's one line is all that a monitoring system expects, and it has its own findings on other work.
struct NoMessages : Messages {
  void note(const std::string& /*message*/) const override {}
  void warn(const std::string& /*message*/) const override {}
  void detail(const std::string& /*message*/) const override {}
};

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
  HealthCheck(const Profile& baseline, const Topology& topology, double tolerance)
      : topology_(topology), tolerance_(tolerance) {
    const std::vector<ProfilePoint> clocks = baseline.points_of(ProfilePart::clock);
    for (const ProfilePoint& point : clocks) add_cpus(point);
    if (!baseline.is_complete || clocks.empty())
      throw Error("the baseline is not a complete profile", new_baseline);
    for (const ProfilePoint& point : baseline.points) {
      if (point.part == ProfilePart::numa && point.is_local == true) add_node(point);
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

  void judge(HealthResult& health) const {
    const CpuSet busy = judge_other_work(health);
    judge_cpus(health, busy);
    for (const CheckedNode& node : nodes_) {
      const HealthProbe& probe = health.probes.emplace_back(node.bandwidth);
      if (node.is_wrong)
        health.findings.push_back(
            {Health::critical, Kind::wrong_result, text("node {} gave a wrong result", node.id)});
      if (!falls_short(probe)) continue;
      health.findings.push_back(slowness(
          Kind::slow_node, !(cpus_around(node) & busy).empty(),
          text("node {} reaches {}, not {}", node.id, Cell::in_unit(probe.best, 1e9, "GB/s", 1).shown,
               Cell::in_unit(probe.expected, 1e9, "GB/s", 1).shown)));
    }
  }

  [[nodiscard]] std::string scope() const {
    return text("{} and {}", count_of(cpus_.size(), "CPU"), count_of(nodes_.size(), "NUMA node"));
  }

 private:
  using Kind = HealthFinding::Kind;

  /// Beside other work, it says nothing about the hardware.
  static HealthFinding slowness(Kind kind, bool is_beside_work, const std::string& figures) {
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
  void add_cpus(const ProfilePoint& point) {
    const CpuList& cpus = point.cpus;
    if (cpus.size() != point.clocks_hz.size() ||
        !std::ranges::all_of(point.clocks_hz, [](double hertz) { return hertz > 0; }))
      throw Error("the baseline's clocks are damaged", new_baseline);
    const CpuSet online = topology_.online_cpus();
    if (const CpuSet barred = (CpuSet(cpus) & online) - topology_.allowed_cpus(); !barred.empty()) {
      throw Error(text("the baseline covers CPUs {}, which this process may not use", barred.to_list()),
                  "check outside the job and outside slurmd's CPUs, as prologue.sh does, or make a baseline "
                  "with these CPUs");
    }
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      if (online.contains(cpus[i]))
        cpus_[cpus[i]] = {{text("clock of CPU {}", cpus[i]), true, point.clocks_hz[i]}};
    }
  }

  void add_node(const ProfilePoint& point) {
    const std::optional<Summary> rate = point.usable(point.bytes_per_s);
    // Any other name could be that of a file, which would be compiled.
    const CompiledKernel triad = find_kernel("triad");
    const auto variant = std::ranges::find(triad.variants, point.variant, &CompiledVariant::name);
    if (!rate || !point.memory_node || !point.size_bytes)
      throw Error("the baseline has no verified figure for " + quote(point.label), new_baseline);
    if (variant == triad.variants.end() || !runs_here(variant->variant))
      throw Error(text("this CPU cannot run the baseline's {}", quote(point.variant)), new_baseline);
    const NumaNode* node = topology_.node(*point.memory_node);
    const auto is_checked = [&](int cpu) { return cpus_.contains(cpu); };
    if (node == nullptr || !node->has_memory() || point.cpus.empty() ||
        !std::ranges::all_of(point.cpus, is_checked))
      return;
    nodes_.push_back({node->id,
                      plan_stream({triad.kernel, {*variant}}, topology_, point.cpus,
                                  placement_on(topology_, node->id), point.size_bytes),
                      {text("bandwidth of node {}", node->id), false, rate->median}});
    check_stream_fits(nodes_.back().plan);
  }

  [[nodiscard]] ProfilePoint run(const PlannedPoint& planned) const {
    const NoMessages silence;
    const BenchSetup setup{silence, topology_, {}, {.samples = 7, .total_seconds = 0.06}};
    return from_value<ProfilePoint>(run_plan({{planned}}, setup).points.front());
  }

  /// Always all of them, since each one's clock depends on how many are busy.
  void measure_cpus() {
    CpuList list;
    for (const auto& entry : cpus_) list.push_back(entry.first);
    const CpuSet busy = watch_busy_cpus(0.2, busy_share);
    const ProfilePoint point = run(plan_cpu_clocks(list));
    for (std::size_t i = 0; i < list.size(); ++i) {
      CheckedCpu& cpu = cpus_[list[i]];
      cpu.clock.best = std::max(cpu.clock.best, point.clocks_hz[i]);
      ++cpu.clock.attempts;
      cpu.was_free |= !point.shared_cpus.contains(list[i]) && !busy.contains(list[i]);
    }
  }

  void measure_node(CheckedNode& node) const {
    const ProfilePoint point = run(plan_stream_point(node.bandwidth.label, node.plan, topology_));
    node.bandwidth.best = std::max(node.bandwidth.best, point.bytes_per_s->median);
    ++node.bandwidth.attempts;
    node.is_wrong |= point.has_failed();
  }

  /// Returns the CPUs that have other work: those that were never free, and where a node is slow, also those
  /// of processes that move about or that the baseline does not cover.
  CpuSet judge_other_work(HealthResult& health) const {
    CpuSet busy;
    for (const auto& [id, cpu] : cpus_) {
      if (!cpu.was_free) busy.insert(id);
    }
    CpuSet around_slow_nodes;
    for (const CheckedNode& node : nodes_) {
      if (falls_short(node.bandwidth)) around_slow_nodes = around_slow_nodes | cpus_around(node);
    }
    if (busy.empty() && around_slow_nodes.empty()) return busy;
    health.processes = watch_other_processes(0.25);
    for (const OtherProcess& other : health.processes) {
      if (other.load >= busy_share) busy = busy | (other.cpus & around_slow_nodes);
    }
    std::erase_if(health.processes, [&](const OtherProcess& other) { return (other.cpus & busy).empty(); });
    health.is_busy = !busy.empty();
    if (!health.is_busy) return busy;
    health.findings.push_back(
        {Health::warning, Kind::taken_cpu,
         text("other work keeps CPU {} busy: {}", busy.to_list(),
              health.processes.empty() ? "no lasting process that this user can see, so "
                                         "brief or hidden ones, interrupts or a hypervisor"
                                       : name_processes(health.processes))});
    return busy;
  }

  void judge_cpus(HealthResult& health, const CpuSet& busy) const {
    for (const auto& entry : cpus_) health.probes.push_back(entry.second.clock);
    for (const bool is_beside_work : {false, true}) {
      CpuSet slow;
      const HealthProbe* slowest = nullptr;
      for (const auto& [id, cpu] : cpus_) {
        if (!falls_short(cpu.clock) || busy.contains(id) != is_beside_work) continue;
        slow.insert(id);
        if (slowest == nullptr || cpu.clock.best < slowest->best) slowest = &cpu.clock;
      }
      if (slowest == nullptr) continue;
      health.findings.push_back(
          slowness(Kind::slow_cpu, is_beside_work,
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

HealthResult check_health(const Profile& baseline, const Topology& topology, const HealthRules& rules) {
  const double started_at = monotonic_seconds();
  // Settings such as the governor are read for the CPUs that were allowed when the baseline's were.
  Topology as_then = topology;
  for (Cpu& cpu : as_then.cpus) cpu.allowed = baseline.machine.allowed_cpus.contains(cpu.id);
  HealthResult health{.machine = read_machine_settings(topology),
                      .baseline_disturbance = baseline.disturbance(),
                      .findings = compare_equipment(baseline, make_profile(as_then, baseline.cpus))};
  HealthCheck check(baseline, topology, rules.tolerance);
  check.measure();
  check.judge(health);
  std::ranges::stable_sort(health.findings, std::greater(), &HealthFinding::severity);
  std::vector<std::string> texts;
  for (const HealthFinding& finding : health.findings) texts.push_back(finding.text);
  health.text = texts.empty() ? check.scope() + " are as in the baseline" : join(texts, "; ");
  if (!texts.empty()) health.verdict = health.findings.front().severity;
  if (health.is_busy && rules.is_strict) health.verdict = Health::critical;
  health.seconds = monotonic_seconds() - started_at;
  return health;
}

Report health_report(const HealthResult& health) {
  const std::string verdict = to_value(health.verdict).shown();
  return {"health",
          to_value(health).members(),
          {Lines{{printable(text("{}: {}", verdict, health.text))}},
           Table{{"Check"}, {"Verdict", "Text"}, {{verdict, health.text}}, Table::Style::csv_only}}};
}

}  // namespace numawise
