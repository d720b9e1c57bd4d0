#include "base/error.hpp"
#include "base/units.hpp"
#include "bench/command.hpp"
#include "common/status_reason.hpp"
#include "model/health.hpp"
#include "results/profile_cache.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

struct CheckOptions {
  std::optional<std::string> baseline;
  HealthRules rules;
};

void declare_check(CommandLine& line, CheckOptions& options) {
  line.synopses = {"check --baseline FILE [--tolerance PERCENT] [--strict]"};
  line.page = "bench-node";
  line.epilogue = R"(It prints one line, which begins with what the exit status means:
  0 OK
  1 WARNING    busy with a process, which it names, or a setting has changed
  2 CRITICAL   broken: slow with nothing in its way, or hardware is missing
  3 UNKNOWN    the check could not be made

Examples:
  bench node -o node.json && bench check --baseline node.json
)";
  line.failure_status = static_cast<int>(Health::unknown);
  line.failure_line_start = "UNKNOWN: ";
  line.unlisted = {"--topology", "--allowed", "--quiet"};
  line.value("--baseline", "FILE", options.baseline, "a profile of this machine, or of one like it")
      .as_input();
  line.value("--tolerance", "PERCENT", options.rules.tolerance, "how much slower passes (default: 25)",
             parse_tolerance);
  line.flag("--strict", options.rules.is_strict, "a busy machine is CRITICAL too");
}

int run_check(const CheckOptions& options, const Tool& tool) {
  const Output output(tool);
  if (!options.baseline)
    throw Error("no baseline to check against",
                "make one with 'bench node -o node.json', and give it with --baseline");
  if (tool.shared.only_plans())
    throw Error("a check needs this machine", "leave out --topology and --allowed");
  const HealthResult health = check_health(read_profile(*options.baseline), load_topology({}), options.rules);
  if (health.baseline_disturbance)
    tool.warn(text("the baseline was {}, so a slow machine may pass; make a new one on an idle machine",
                   *health.baseline_disturbance));
  output.write(health_report(health));
  std::vector<std::string> reasons;
  for (const HealthFinding& finding : health.findings) reasons.push_back(finding.text);
  const auto status = static_cast<int>(health.verdict);
  // On stdout the line is all that a monitoring system expects.
  return tool.shared.output ? status_because(tool, status, reasons) : status;
}

}  // namespace

BenchCommand check_command() {
  return {"check", "is this machine still as fast and complete as its profile?",
          with_options(declare_check, run_check)};
}

}  // namespace numawise
