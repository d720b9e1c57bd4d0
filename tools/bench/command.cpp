#include "bench/command.hpp"

#include "base/files.hpp"
#include "base/units.hpp"
#include "channel/layout.h"
#include "common/machine.hpp"
#include "common/progress_bar.hpp"
#include "counters/group_catalog.hpp"
#include "include/numawise/marker.h"
#include "results/experiments.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

Sampling chosen_sampling(const BenchOptions& options, Sampling sampling) {
  sampling.samples = options.samples.value_or(sampling.samples);
  sampling.total_seconds = options.duration_seconds.value_or(sampling.total_seconds);
  if (environment_value(NUMAWISE_MARKER_FILE)) {
    sampling.thread_begins = [](std::size_t) { numawise_marker_start("bench"); };
    sampling.thread_ends = [](std::size_t) { numawise_marker_stop("bench"); };
  }
  return sampling;
}

int measure_experiment(const Tool& tool, const ExperimentDefinition& experiment, const BenchOptions& options,
                       const std::function<BenchPlan(const BenchSetup&)>& make_plan) {
  const Output output = results_output(tool);
  const BenchSetup setup = bench_setup(tool, options, experiment.defaults);
  const BenchPlan plan = make_plan(setup);
  if (setup.is_hypothetical) {
    output.write(plan_report(experiment.name, plan));
    return 0;
  }
  const auto save = [&](const BenchResults& results) {
    write_results(output, results_report(experiment.name, plan, setup.topology, results));
  };
  return run_plan(plan, setup, save).failed.empty() ? 0 : status_finding;
}

}  // namespace

void declare_bench_options(CommandLine& line, BenchOptions& options, const BenchDefaults& defaults) {
  line.values("-c,--cpus", "EXPR", options.cpus, defaults.cpus_help).repeats = defaults.repeats_cpus;
  if (defaults.offers_oversubscribe)
    line.flag("--oversubscribe", options.may_share_cpus, "let threads share a CPU");
  if (defaults.offers_counters) {
    line.values("-g,--group", "GROUP", options.groups, "count one of perfctr's groups during the samples")
        .as_input();
  }
  line.value("--samples", "N", options.samples, "how many samples to take",
             count_up_to("--samples", 1'000'000));
  if (!defaults.offers_duration) return;
  line.value("-s,--duration", "TIME", options.duration_seconds, "what the samples should take in all",
             parse_seconds);
}

BenchSetup bench_setup(const Tool& tool, const BenchOptions& options, const BenchDefaults& defaults) {
  BenchSetup setup{.messages = tool,
                   .topology = {},
                   .cpus = {},
                   .sampling = chosen_sampling(options, defaults.sampling),
                   .progress = progress_bar(tool),
                   .has_given_duration = options.duration_seconds.has_value(),
                   .may_share_cpus = options.may_share_cpus,
                   .is_hypothetical = tool.shared.only_plans()};
  const auto choose = [&](const std::optional<std::string>& expression) {
    ChosenCpus chosen = choose_cpus(tool, expression, options.may_share_cpus);
    setup.refuse_shared_cpus(chosen.cpus);
    if (setup.cpus.empty()) std::tie(setup.topology, setup.cpus) = std::tie(chosen.topology, chosen.cpus);
    return chosen.cpus;
  };
  for (const std::string& expression : options.cpus)
    setup.given_cpus.push_back({expression, choose(expression)});
  if (options.cpus.empty())
    choose(defaults.cpus != nullptr ? std::optional<std::string>(defaults.cpus) : std::nullopt);
  if (!options.groups.empty())
    setup.groups = load_groups(
        options.groups, tool.shared.topology ? CounterHost(setup.topology, false) : CounterHost(), tool);
  return setup;
}

Output results_output(const Tool& tool) {
  return tool.shared.only_plans() ? Output(tool) : Output(tool, {Output::Format::svg, Output::Format::html});
}

Report results_report(std::string_view experiment, const BenchPlan& plan, const Topology& topology,
                      const BenchResults& results) {
  Report saved{
      "results",
      {{"machine", to_value(read_machine_settings(topology))}, {"fingerprint", fingerprint(topology)}}};
  if (!experiment.empty()) saved.data.emplace_back("experiment", std::string(experiment));
  saved.data.insert(saved.data.end(), plan.head.begin(), plan.head.end());
  saved.data.insert(saved.data.end(), {{"complete", results.is_complete}, {"results", results.points}});
  Report report = experiment_report(to_document(saved)).value();
  report.kind = saved.kind;
  report.data.insert(report.data.begin(), saved.data.begin(), saved.data.end());
  return report;
}

void write_results(const Output& output, const Report& report) {
  output.write(output.format() == Output::Format::html ? page_of(to_document(report)) : report);
}

BenchCommand experiment_command(const ExperimentDefinition& experiment) {
  return {experiment.name, experiment.summary, [&experiment](CommandLine& line) {
            line.synopses = {experiment.synopsis};
            line.epilogue = experiment.examples;
            line.page = experiment.page;
            const auto make_plan = experiment.plan(line);
            const auto options = std::make_shared<BenchOptions>();
            declare_bench_options(line, *options, experiment.defaults);
            return [&experiment, options, make_plan](const Tool& tool) {
              return measure_experiment(tool, experiment, *options, make_plan);
            };
          }};
}

}  // namespace numawise
