#include "bench/model.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/experiment.hpp"
#include "bench/stream_options.hpp"
#include "common/profiles.hpp"
#include "common/progress_bar.hpp"

namespace numawise {
namespace {

Usage model_usage() {
  std::vector<OldOption> options{
      {"t", "test", "KERNEL", "a built-in kernel or a file"},
      {"", "jacobi", "GRID", "the Jacobi solver, as in 400x400x400"},
      {"", "scheme", "NAME", "for --jacobi: naive (default), blocked or nt"},
      {"", "block", "GRID", "for --jacobi (default: from the layer condition)"},
      {"", "overlap", "KIND", "behind the scaling curve: none (default), partial\nor full"},
      {"", "measure", "", "run it, and show the error of each prediction"},
      {"c", "cpus", "EXPR",
       "the cores for --measure and for this machine's profile\n(default: all allowed ones)"},
      profile_option};
  std::ranges::copy(machine_figure_options(), std::back_inserter(options));
  return subcommand_usage("predict a loop with the roofline and ECM models",
                          "model (-t KERNEL|FILE | --jacobi GRID) [--measure] [OPTION...]", options, {},
                          R"(ECM is the execution-cache-memory model. The options from --bandwidth on replace
the figures of --profile; if you give any without it, no profile is used.

Examples:
  bench model -t triad --measure
  bench model -t triad --bandwidth 34GB/s --peak 147GF/s
  bench model --jacobi 400x400x400 --cache 0.5MB
)");
}

ModelMeasurements measure_subject(const Tool& tool, const ModelSubject& subject,
                                  const ModelMachine& machine) {
  const auto& [topology, cores] = *machine.chosen;
  CpuList domain;
  std::ranges::copy_if(cores, std::back_inserter(domain), [&chosen = *machine.chosen](int cpu) {
    return chosen.topology.cpu(cpu).numa == chosen.topology.cpu(chosen.cpus.front()).numa;
  });
  std::vector<CpuList> teams;
  for (const std::size_t count : thread_counts(domain.size(), 2))
    teams.emplace_back(domain.begin(), domain.begin() + static_cast<std::ptrdiff_t>(count));
  if (cores.size() > domain.size()) teams.push_back(cores);
  const std::vector<CacheLevel> levels =
      subject.has_levels ? cache_levels(topology, teams.front()) : std::vector<CacheLevel>();

  ModelMeasurements measured;
  ProgressBar progress(tool, levels.size() + teams.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    progress.show(i, levels[i].name);
    if (const auto size = size_inside(levels, i))
      measured.by_level[levels[i].name] = subject.measure(teams.front(), *size).updates_per_s;
  }
  for (const CpuList& team : teams) {
    progress.show(levels.size() + measured.by_cores.size(), "memory, " + count_of(team.size(), "core"));
    const ModelMeasurement run = subject.measure(team, beyond_caches_bytes(topology, team));
    measured.by_cores[team.size()] = run.updates_per_s;
    measured.variant = run.variant;
  }
  measured.by_level[memory_level] = measured.by_cores[1];
  return measured;
}

Fields balance_fields(const LoopModel& loop, const ModelMachine& machine) {
  const LineTraffic& lines = loop.traffic.back();
  const double bytes = loop.bytes_per_update();
  Fields fields{"Loop",
                {{"Loop", text("{}: {}", loop.name, loop.formula)},
                 {"Machine", machine.source},
                 {"Code balance", text("({} loaded + {} allocated + {} stored) x {} B = {} B an update",
                                       brief(lines.loaded), brief(lines.allocated), brief(lines.written),
                                       brief(line_bytes / loop.updates_per_line), brief(bytes))}}};
  if (machine.disturbance)
    fields.rows.insert(fields.rows.begin() + 2, {"Warning", "the profile was " + *machine.disturbance});
  if (loop.flops > 0)
    fields.rows.emplace_back("Intensity", text("{} Flop / {} B = {} Flop/B", brief(loop.flops), brief(bytes),
                                               brief(loop.flops / bytes)));
  return fields;
}

int run_model(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"test", "jacobi"});
  if (!arguments.has("test") && !arguments.has("jacobi"))
    throw Error("no loop to model", "give -t KERNEL or --jacobi GRID");
  for (const char* option : {"scheme", "block", "cache"})
    tool.require(option, arguments.has("jacobi"), "--jacobi GRID");
  for (const char* option : {"samples", "duration"})
    tool.require(option, arguments.has("measure"), "--measure");
  tool.require("measure", !topology_source(tool).is_hypothetical(),
               "this machine, so leave out --topology and --allowed");
  const std::vector<std::string> names(overlap_names.begin(), overlap_names.end());
  const auto overlap = static_cast<Overlap>(
      std::ranges::find(names, chosen_words(tool, "overlap", names).front()) - names.begin());
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  check_subject(tool);
  const ModelMachine machine = requested_model_machine(tool);
  const ModelSubject subject = (arguments.has("test") ? kernel_subject : jacobi_subject)(tool, machine);
  const ModelMeasurements measured =
      arguments.has("measure") ? measure_subject(tool, subject, machine) : ModelMeasurements();

  const LoopModel& loop = subject.loop;
  Report report = subject.preface;
  Fields head = balance_fields(loop, machine);
  if (arguments.has("measure")) {
    head.rows.emplace_back("Measured with", measured.variant);
    report.data.insert(report.data.end(),
                       {{"machine", machine_value(machine.chosen->topology)}, {"variant", measured.variant}});
  }
  report.blocks.insert(report.blocks.begin(), head);
  report.data.insert(report.data.begin(), {{"name", loop.name},
                                           {"flops_per_update", loop.flops},
                                           {"traffic_bytes_per_update", loop.bytes_per_update()},
                                           {"flops_per_byte", loop.flops / loop.bytes_per_update()}});
  report.data.emplace_back("profile_disturbance", machine.disturbance);
  add_roofline_model(report, loop, machine.figures, measured);
  add_ecm_model(report, loop, machine.figures, measured, overlap);
  if (machine.disturbance) mark_plots_as_disturbed(report);
  report.title = "Models of " + loop.name;
  output.write(report);
  return 0;
}

}  // namespace

const Subcommand model_subcommand{"model", "bench-node", model_usage, nullptr, run_model};

}  // namespace numawise
