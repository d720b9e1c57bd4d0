#include "bench/stream_command.hpp"

#include <algorithm>

#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "bench/stream_report.hpp"
#include "common/machine.hpp"

namespace numawise {
namespace {

Sampling requested_sampling(const Tool& tool) {
  tool.allow_one_of({"duration", "iters"});
  const Arguments& arguments = tool.arguments();
  Sampling sampling;
  if (const auto samples = arguments.value("samples"))
    sampling.samples = parse_count(*samples, 1'000'000, "--samples");
  if (const auto time = arguments.value("duration")) sampling.total_seconds = parse_seconds(*time);
  if (const auto sweeps = arguments.value("iters"))
    sampling.sweeps = parse_count(*sweeps, 1'000'000'000'000, "-i");
  return sampling;
}

std::vector<StreamPlan> requested_plans(const Tool& tool, const CompiledKernel& candidates,
                                        const ChosenCpus& chosen) {
  const Arguments& arguments = tool.arguments();
  const CpuSet repeated = repeated_cpus(chosen.cpus);
  if (!repeated.empty() && !arguments.has("oversubscribe")) {
    throw Error(text("threads would share CPU {}", repeated.to_list()),
                "name each CPU once, or add --oversubscribe");
  }
  std::optional<std::uint64_t> size_bytes;
  if (const auto size = arguments.value("size")) size_bytes = parse_size_bytes(*size);
  std::vector<std::string> policies = arguments.values("placement");
  if (policies.empty()) policies.emplace_back("first-touch");

  std::vector<StreamPlan> plans;
  for (const std::string& policy : policies) {
    const Placement placement = parse_placement(policy, chosen.topology, CpuSet(chosen.cpus));
    plans.push_back(plan_stream(candidates, chosen.topology, chosen.cpus, placement, size_bytes));
  }
  return plans;
}

}  // namespace

int run_stream_command(const Tool& tool, const Output& output, const std::string& kernel_name) {
  const Arguments& arguments = tool.arguments();
  const Stores stores = parse_stores(arguments.value("stores").value_or("auto"));
  const CompiledKernel candidates = select_variants(kernel_name, stores, arguments.has("plain"));
  const Sampling sampling = requested_sampling(tool);
  const ChosenCpus chosen = choose_cpus(tool, arguments.value("cpus"));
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
