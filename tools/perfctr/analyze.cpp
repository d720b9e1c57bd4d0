#include "perfctr/analyze.hpp"

#include "analysis/hardware_counters.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"
#include "common/analysis_output.hpp"
#include "common/status_reason.hpp"
#include "results/profile_cache.hpp"

namespace numawise {
namespace {

AnalysisRequest analysis_request(const Tool& tool, const PerfctrOptions& options) {
  CounterRequest counting = options.request;
  counting.groups = {analysis_group};
  // The user may have put only some ranks under perfctr, and those must not wait long for the others.
  if (!counting.ranks.layout) counting.ranks.timeout_seconds = std::min(counting.ranks.timeout_seconds, 2.0);
  std::optional<Topology> predicted;
  if (options.predicted_machine) predicted = load_topology({.description = options.predicted_machine});
  std::optional<Profile> profile;
  if (options.profile) profile = read_profile(*options.profile);
  AnalysisRequest request{plan_counting(counting, CounterHost(false), tool), predicted, profile};
  request.predicted_name = options.predicted_machine.value_or("");
  if (!profile)
    request.profile = cached_profile(request.plan.topology, request.plan.topology.allowed_cpus().ids());
  if (request.profile) warn_if_disturbed(*request.profile, tool);
  return request;
}

}  // namespace

int analyze_and_write(const Tool& tool, const PerfctrOptions& options) {
  const Output output = analysis_output(tool);
  const AnalysisRequest request = analysis_request(tool, options);
  std::vector<std::string> findings;
  const auto write = [&](const Analysis& analysis) {
    write_analysis(output, analysis);
    for (const Finding& finding : analysis.findings)
      findings.push_back(text("{}: {}", to_value(finding.kind).shown(), finding.text));
  };
  const int wait_status =
      request.plan.process ? analyze_process(request, write) : analyze_command(request, write, tool);
  if (wait_status != 0 || !options.strict || findings.empty()) return mirror_exit(wait_status);
  return status_because(tool, status_finding, findings);
}

}  // namespace numawise
