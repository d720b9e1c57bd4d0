#include "bench/kernel_command.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "affinity/domains.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "bench/likwid_layout.hpp"
#include "common/machine.hpp"

namespace numawise {
namespace {

void refuse_assembly_file(const Tool& tool) {
  const std::string file = lower(tool.shared.output.value_or("-"));
  const auto is_suffix = [&](const char* suffix) { return file.ends_with(suffix); };
  if (file == "-" || tool.shared.csv || tool.shared.json ||
      std::ranges::any_of(std::array{".txt", ".csv", ".json", ".html", ".svg"}, is_suffix))
    return;
  throw Error("LIKWID's -o saves a kernel's assembly, and these kernels have none",
              "leave it out, or for the results end the name in .txt, .csv or .json");
}

/// In LIKWID, a kernel's bare name means its scalar variant.
std::string variant_meant_by_likwid(const std::string& name) {
  const std::string kernel = lower(name);
  const auto holds = [&](const char* part) { return kernel.find(part) != std::string::npos; };
  return std::ranges::any_of(std::array{".", "/", "_scalar", "_sse", "_avx", "_neon", "_sve"}, holds)
             ? name
             : kernel + "_scalar";
}

int measure_kernel(const Tool& tool, KernelCommandOptions& options) {
  const bool is_likwids = !tool.likwid_name.empty();
  BenchDefaults defaults;
  // LIKWID times one long run.
  if (is_likwids) defaults.sampling = {.samples = 1, .total_seconds = 1, .least_steps = 10};
  defaults.sampling.steps = options.run.sweeps;
  const Output output = results_output(tool);
  const BenchSetup setup = bench_setup(tool, options.shared, defaults);
  const std::vector<StreamPlan> streams = kernel_streams(options.run, setup);
  const BenchPlan plan = plan_kernel_run(streams, setup);
  if (setup.is_hypothetical) {
    output.write(kernel_plan_report(plan));
    return 0;
  }
  const auto save = [&](const BenchResults& results) {
    Report report = results_report("", plan, setup.topology, results);
    if (is_likwids && streams.size() == 1) {
      report = run_as_likwid(report, streams.front(), from_value<KernelPoint>(results.points.front()),
                             output.format() == Output::Format::text);
    }
    write_results(output, report);
  };
  return run_plan(plan, setup, save).failed.empty() ? 0 : status_finding;
}

}  // namespace

void declare_likwid_options(CommandLine& line) {
  const auto has = [&](const char* name) {
    return std::ranges::count(line.options, name, &Option::long_name) > 0;
  };
  if (has("--test")) {
    line["--test"].store = [store = line["--test"].store](const std::string& name) {
      store(variant_meant_by_likwid(name));
    };
  }
  if (has("--duration") && !has("--runtime")) {
    // Options are stored in this order, so -s wins if both are given.
    line.options.push_front({"--runtime", "TIME", "the same as -s", line["--duration"].store});
    line["--runtime"].excludes({"--iters", "--sweeps"});
  }
  line.action("-f,--tempdir", "DIR", "the same as setting TMPDIR",
              [](const std::string& directory) { setenv("TMPDIR", directory.c_str(), 1); });
}

void declare_kernel_command(CommandLine& line, KernelCommandOptions& options, const Tool& tool) {
  const bool is_likwids = !tool.likwid_name.empty();
  declare_kernel_run(line, options.run);
  declare_bench_options(line, options.shared, {.offers_oversubscribe = true});
  if (is_likwids) declare_likwid_options(line);
  // A stray word, such as a mistyped experiment, gets an error of its own.
  for (Option& option : line.options) {
    if (option.long_name() != "--tempdir")
      option.needs("-t KERNEL", [&] { return !options.run.kernel_names.empty() || !tool.command().empty(); });
  }
  line.flag("-a,--all", options.lists_kernels, "list the kernels");
  line.value("-l,--list", "KERNEL", options.kernel_to_describe, "describe a kernel and list its variants")
      .as_input();
  line.flag("-p,--printdomains", options.lists_domains, "list the domains that expressions can name");
  line.allow_one_of({"--test", "--all", "--list", "--printdomains"});
}

int run_kernel_command(const Tool& tool, KernelCommandOptions options) {
  const bool is_likwids = !tool.likwid_name.empty();
  if (is_likwids) refuse_assembly_file(tool);
  if (!options.run.kernel_names.empty()) return measure_kernel(tool, options);
  const Output output(tool);
  if (const auto& kernel = options.kernel_to_describe) {
    output.write(is_likwids && output.format() == Output::Format::text
                     ? kernel_as_likwid(find_kernel(*kernel).kernel, *kernel)
                     : kernel_description(*kernel));
  } else if (options.lists_kernels) {
    output.write(is_likwids ? kernels_as_likwid(kernels_listing()) : kernels_listing());
  } else if (options.lists_domains) {
    const std::vector<Domain> domains = domains_to_print(topology_source(tool));
    output.write(is_likwids ? domains_as_likwid(domains) : domains_report(domains));
  } else {
    throw Error("no kernel to run", "write it like 'bench -t triad' or 'bench sweep', or see bench -h");
  }
  return 0;
}

}  // namespace numawise
