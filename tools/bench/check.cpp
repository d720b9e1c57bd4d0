#include <array>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/experiment.hpp"
#include "common/profiles.hpp"
#include "common/status_reason.hpp"
#include "measure/troubles.hpp"
#include "model/health.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

constexpr std::array verdict_names{"OK", "WARNING", "CRITICAL", "UNKNOWN"};

Usage check_usage() {
  return {.name = "bench",
          .summary = "is this node still as fast and complete as its profile?",
          .synopses = {"check --baseline FILE [--tolerance PERCENT] [--strict]"},
          .options = {{"", "baseline", "FILE", "a profile of this node, or of one like it"},
                      {"", "tolerance", "PERCENT", "how much slower passes (default: 25)"},
                      {"", "strict", "", "a busy node is CRITICAL too"},
                      {"q", "quiet", "", "leave out notes"}},
          .epilogue = R"(It prints one line, which begins with what the exit status means:
  0 OK
  1 WARNING    busy with a process, which it names, or a setting has changed
  2 CRITICAL   broken: slow with nothing in its way, or hardware is missing
  3 UNKNOWN    the check could not be made

Examples:
  bench node -o node.json && bench check --baseline node.json
)",
          .failure_line_start = "UNKNOWN: ",
          .unlisted = {"topology", "allowed", "quiet"}};
}

Value::Object check_data(const HealthReport& health) {
  Value::Array findings;
  for (const HealthFinding& each : health.findings) {
    findings.emplace_back(
        Value::Object{{"severity", verdict_names.at(static_cast<std::size_t>(each.severity))},
                      {"kind", each.kind},
                      {"text", each.text}});
  }
  Value::Array probes;
  for (const HealthProbe& each : health.probes) {
    probes.emplace_back(Value::Object{{"label", each.label},
                                      {"baseline_" + each.unit, each.expected},
                                      {each.unit, each.best},
                                      {"attempts", each.attempts}});
  }
  Value::Array processes;
  for (const Rival& each : health.rivals) {
    processes.emplace_back(Value::Object{{"pid", each.pid},
                                         {"name", each.name},
                                         {"user", each.user},
                                         {"cpus", each.cpus},
                                         {"used_cpus", each.load}});
  }
  return {
      {"findings", findings}, {"measurements", probes}, {"busy", health.is_busy}, {"processes", processes}};
}

int run_check(const Tool& tool) {
  const double started_at = monotonic_seconds();
  const Output output(tool);
  const std::optional<std::string> path = tool.arguments().value("baseline");
  if (!path)
    throw Error("no baseline to check against",
                "make one with 'bench node -o node.json', and give it with --baseline");
  if (topology_source(tool).is_hypothetical())
    throw Error("a check needs this machine", "leave out --topology and --allowed");
  const double tolerance = requested_tolerance(tool, 0.25);
  const Value baseline = read_saved_file(*path, {"profile"});
  const ChosenCpus chosen{load_topology({}), baseline["cpus"].ids()};
  // Settings such as the governor are read for the CPUs that were allowed when the baseline's were.
  ChosenCpus as_then = chosen;
  const CpuSet allowed_then(baseline["machine"]["allowed_cpus"].ids());
  for (Cpu& cpu : as_then.topology.cpus) cpu.allowed = allowed_then.contains(cpu.id);
  const HealthReport health = check_health(baseline, profile_head(as_then), chosen.topology, tolerance);
  const std::optional<std::string> disturbance = disturbance_of(baseline);
  if (disturbance)
    tool.warn(
        text("the baseline was {}, so a slow node may pass; make a new one on an idle node", *disturbance));

  const auto status = static_cast<int>(health.is_busy && tool.arguments().has("strict") ? Health::critical
                                                                                        : health.verdict());
  const char* verdict = verdict_names.at(static_cast<std::size_t>(status));
  std::vector<std::string> reasons;
  for (const HealthFinding& finding : health.findings) reasons.push_back(finding.text);
  const std::string said = reasons.empty()
                               ? text("{} and {} are as in the baseline", count_of(health.cpus, "CPU"),
                                      count_of(health.nodes, "NUMA node"))
                               : join(reasons, "; ");
  Report report{"health",
                {{"machine", machine_value(chosen.topology)},
                 {"verdict", verdict},
                 {"text", said},
                 {"baseline_disturbance", disturbance},
                 {"seconds", monotonic_seconds() - started_at}},
                {Lines{{printable(text("{}: {}", verdict, said))}},
                 Table{{"Check"}, {"Verdict", "Text"}, {{verdict, said}}, Table::Style::csv_only}}};
  std::ranges::copy(check_data(health), std::back_inserter(report.data));
  output.write(report);
  // On stdout the line is all that a monitoring system expects.
  return tool.arguments().has("output") ? status_because(tool, status, reasons) : status;
}

}  // namespace

const Subcommand check_subcommand{"check", "bench-node", check_usage,
                                  nullptr, run_check,    static_cast<int>(Health::unknown)};

}  // namespace numawise
