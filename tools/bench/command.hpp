#pragma once

#include "common/output.hpp"
#include "measure/experiment.hpp"

// What bench's subcommands share.
namespace numawise {

/// A subcommand that is not an experiment.
struct BenchCommand {
  std::string_view name;
  std::string_view summary;
  /// with_options(declare, run). The line gets its name, its summary and -q anyway; `declare` adds synopses,
  /// examples, the man page and options. `run` returns the exit status.
  Declaration<int, const Tool> run;
};

/// The options that measurements share.
struct BenchOptions {
  std::vector<std::string> cpus;
  std::optional<std::size_t> samples;
  std::optional<double> duration_seconds;
  std::vector<std::string> groups;
  bool may_share_cpus = false;
};

/// -c, --samples and -s, and --oversubscribe and -g where the defaults offer them.
void declare_bench_options(CommandLine& line, BenchOptions& options, const BenchDefaults& defaults);

/// Loads the topology, the CPUs and the groups. Under perfctr -m, the samples become the region "bench".
BenchSetup bench_setup(const Tool& tool, const BenchOptions& options, const BenchDefaults& defaults);

/// Where results go. They can be SVG and HTML too, unless only a plan is asked for.
Output results_output(const Tool& tool);

/// The document, and its view. bench -t has "" for its experiment.
Report results_report(std::string_view experiment, const BenchPlan& plan, const Topology& topology,
                      const BenchResults& results);

/// Output::write(), but a page is made of the data, as `bench report` would make it.
void write_results(const Output& output, const Report& report);

/// The subcommand that runs an experiment. The definition must outlive it.
BenchCommand experiment_command(const ExperimentDefinition& experiment);

// The other subcommands. Each is defined in the file of its name.
BenchCommand node_command();
BenchCommand model_command();
BenchCommand report_command();
BenchCommand check_command();
BenchCommand compare_command();

}  // namespace numawise
