#include "bench/stream_command.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "bench/stream_options.hpp"
#include "bench/stream_report.hpp"
#include "common/machine.hpp"

namespace numawise {
namespace {

std::vector<StreamPlan> requested_plans(const Tool& tool, const CompiledKernel& candidates,
                                        const ChosenCpus& chosen) {
  const Arguments& arguments = tool.arguments();
  std::optional<std::uint64_t> size_bytes;
  if (const auto size = arguments.value("size")) size_bytes = parse_size_bytes(*size);
  std::vector<std::string> policies = arguments.values("placement");
  if (policies.empty()) policies.emplace_back("first-touch");

  std::vector<StreamPlan> plans;
  for (const std::string& policy : policies) {
    const Placement placement = parse_placement(policy, chosen.topology, CpuSet(chosen.cpus));
    plans.push_back(requested_plan(tool, candidates, chosen.topology, chosen.cpus, placement, size_bytes));
  }
  return plans;
}

}  // namespace

int run_stream_command(const Tool& tool, const Output& output, const std::string& kernel_name) {
  const CompiledKernel candidates = requested_kernel(tool, kernel_name);
  const Sampling sampling = requested_sampling(tool);
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const std::vector<StreamPlan> plans = requested_plans(tool, candidates, chosen);
  if (topology_source(tool).is_hypothetical()) {
    output.write(stream_plan_report(plans));
    return 0;
  }

  std::ranges::for_each(plans, check_stream_fits);
  if (plans.size() > 1 && chosen.topology.nodes.size() == 1) {
    tool.note("this machine has one NUMA node, so the placements cannot differ");
  }
  std::vector<StreamRun> runs;
  for (const StreamPlan& plan : plans) {
    const StreamResult& result =
        runs.emplace_back(StreamRun{plan, run_stream(plan, chosen.topology, sampling)}).result;
    for (const StreamResult::Trial& trial : result.trials) {
      tool.detail(text("trial of {}: {} MByte/s", trial.variant, in_millions(trial.bytes_per_s).shown));
    }
    if (!result.verified)
      tool.warn(result.variant.name + " computed a wrong result, so its rates mean nothing");
  }
  output.write(stream_report(runs, chosen.topology));
  return std::ranges::all_of(runs, [](const StreamRun& run) { return run.result.verified; }) ? 0
                                                                                             : status_finding;
}

}  // namespace numawise
