#include "base/format.hpp"
#include "bench/experiment.hpp"
#include "bench/stream_options.hpp"
#include "common/profiles.hpp"
#include "model/profile_plan.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

Usage node_usage() {
  return subcommand_usage(
      "characterise this machine in one run", "node [-c EXPR] [-o node.json | -o node.html] [OPTION...]",
      {{"c", "cpus", "EXPR", "use only these CPUs (default: all allowed CPUs)"},
       {"", "cached", "", "measure only if no profile is cached for these CPUs"},
       {"", "size", "SIZE", "for runs in memory (default: past the caches); such\na profile is not cached"}},
      {},
      R"(Examples:
  bench node -o node.json          the profile, for check, compare and model
  bench node -o node.html          the same as one page, with all plots
  bench node --topology big.xml    the plan for another machine, and its time
)");
}

Step profile_step(const ProfileStep& step) {
  return {Value(step.plan)["label"].shown(), step.plan,
          [measure = step.measure] {
            const Value members = measure();
            Measured measured{members.members(), members["verified"].flag()};
            map_warnings(JsonReader{members}, measured.warnings);
            return measured;
          },
          step.obstacle, step.estimated_seconds};
}

Experiment plan_node(const Tool& tool) {
  const ChosenCpus chosen = choose_bench_cpus(tool);
  ProfileRequest request{chosen.topology, chosen.cpus};
  request.sampling = requested_sampling(tool, request.sampling);
  request.memory_size_bytes = requested_size(tool, "size");
  const std::vector<ProfileStep> steps = plan_profile(request);
  Experiment experiment{"node", chosen.topology};
  for (const ProfileStep& step : steps) experiment.steps.push_back(profile_step(step));
  experiment.prepare = [steps] { check_profile_fits(steps); };
  experiment.present = [&tool, chosen](Report& report) {
    const Value measured = report.data;
    report = {"profile", profile_head(chosen)};
    for (const char* key : {"experiment", "complete", "results"})
      report.data.emplace_back(key, measured[key]);
    const Value profile = to_document(report);
    if (profile["complete"] == true && std::ranges::all_of(profile["results"].items(), is_usable) &&
        !tool.arguments().has("size"))
      cache_profile(tool, profile);
    report.blocks = page_blocks(profile);
  };
  return experiment;
}

int run_node(const Tool& tool) {
  tool.allow_one_of({"cached", "size"});
  if (tool.arguments().has("cached") && !topology_source(tool).is_hypothetical()) {
    const Output output(tool, {Output::Format::svg, Output::Format::html});
    if (const std::optional<Value> profile = cached_profile(choose_bench_cpus(tool))) {
      warn_if_disturbed(tool, *profile);
      Report report{"profile", profile->members(), page_blocks(*profile)};
      std::erase_if(report.data, [](const auto& member) { return member.first == "schema"; });
      write_results(output, report);
      return 0;
    }
  }
  return run_experiment(tool, node_subcommand);
}

}  // namespace

const Subcommand node_subcommand{"node", "bench-node", node_usage, plan_node, run_node};

}  // namespace numawise
