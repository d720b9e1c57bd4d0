#include "bench/stream_command.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "bench/experiment.hpp"
#include "bench/likwid_layout.hpp"
#include "bench/stream_options.hpp"
#include "bench/stream_report.hpp"
#include "counters/group_catalog.hpp"

namespace numawise {
namespace {

StreamPlan plan_from_workgroups(const Tool& tool, const CompiledKernel& candidates,
                                const Topology& topology) {
  StreamPlan plan{candidates, {}, requested_modes(tool).front(), requested_huge_pages(tool)};
  for (const char* option : {"workgroup", "Workgroup"}) {
    for (const std::string& source : tool.arguments().values(option)) {
      const Workgroup& group = plan.workgroups.emplace_back(parse_workgroup(
          source, option[0] == 'W', candidates.kernel, topology, tool.arguments().has("oversubscribe")));
      if (option[0] == 'w' && group.arrays.empty() && topology.nodes_of(CpuSet(group.cpus)).size() > 1) {
        tool.note(
            text("-w {} spans several NUMA nodes but puts all pages on the first; -W places them beside each "
                 "thread",
                 source));
      }
    }
  }
  refuse_shared_cpus(tool, plan.cpus());
  return plan;
}

std::vector<StreamPlan> requested_plans(const Tool& tool, const CompiledKernel& candidates,
                                        const ChosenCpus& chosen) {
  const bool has_workgroups = tool.arguments().has("workgroup") || tool.arguments().has("Workgroup");
  std::vector<StreamPlan> plans;
  for (const StreamMode mode : requested_modes(tool)) {
    for (const Placement& placement : requested_placements(tool, chosen)) {
      plans.push_back(has_workgroups ? plan_from_workgroups(tool, candidates, chosen.topology)
                                     : requested_plan(tool, candidates, chosen.topology, chosen.cpus,
                                                      placement, requested_size(tool, "size")));
      plans.back().mode = mode;
    }
  }
  return plans;
}

StreamRun run_plan(const Tool& tool, const StreamPlan& plan, const Topology& topology,
                   const std::vector<Group>& groups) {
  SampleCounters counters(groups, topology, plan.cpus());
  // LIKWID times one long run.
  const Sampling usual = tool.arguments().has_likwid_name
                             ? Sampling{.samples = 1, .total_seconds = 1, .least_steps = 10}
                             : Sampling();
  StreamRun run{plan, run_stream(plan, topology, counters.around(requested_sampling(tool, usual))),
                counters.counted()};
  for (const StreamResult::Trial& trial : run.result.trials) {
    tool.detail(text("trial of {}: {} MByte/s", trial.variant, in_millions(trial.bytes_per_s).shown));
  }
  for (const Warning& warning : run.result.samples.warnings) tool.warn(warning.text);
  if (!run.result.verified)
    tool.warn(run.result.variant.name + " computed a wrong result, so its rates mean nothing");
  return run;
}

}  // namespace

int run_stream_command(const Tool& tool, const Output& output, const std::string& kernel_name) {
  const CompiledKernel candidates = requested_kernel(tool, kernel_name);
  (void)requested_sampling(tool);  // So that a plan refuses what a run would.
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const CounterHost host =
      topology_source(tool).description ? CounterHost(chosen.topology, false) : CounterHost();
  const std::vector<Group> groups = tool.arguments().has("group")
                                        ? load_groups(tool.arguments().values("group"), host, tool)
                                        : std::vector<Group>();
  std::vector<StreamPlan> plans = requested_plans(tool, candidates, chosen);
  if (topology_source(tool).is_hypothetical()) {
    output.write(stream_plan_report(plans));
    return 0;
  }

  std::ranges::for_each(plans, check_stream_fits);
  if (tool.arguments().values("placement").size() > 1 && chosen.topology.nodes.size() == 1) {
    tool.note("this machine has one NUMA node, so the placements cannot differ");
  }
  std::vector<StreamRun> runs;
  for (StreamPlan& plan : plans) {
    provide_code(plan.candidates);
    runs.push_back(run_plan(tool, plan, chosen.topology, groups));
  }
  Report report = stream_report(runs, chosen.topology);
  if (tool.arguments().has_likwid_name && runs.size() == 1)
    report = run_as_likwid(report, runs.front(), output.format() == Output::Format::text);
  write_results(output, report);
  return std::ranges::all_of(runs, [](const StreamRun& run) { return run.result.verified; }) ? 0
                                                                                             : status_finding;
}

}  // namespace numawise
