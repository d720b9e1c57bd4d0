#include "base/units.hpp"
#include "bench/command.hpp"
#include "results/page.hpp"
#include "results/profile_cache.hpp"

namespace numawise {
namespace {

struct NodeOptions {
  BenchOptions bench;
  bool takes_cached = false;
  std::optional<std::uint64_t> memory_size_bytes;
};

BenchDefaults node_defaults() {
  return {.cpus_help = "use only these CPUs (default: all allowed CPUs)",
          .offers_counters = false,
          .sampling = profile_sampling()};
}

void declare_node(CommandLine& line, NodeOptions& options) {
  line.synopses = {"node [-c EXPR] [-o node.json | -o node.html] [OPTION...]"};
  line.page = "bench-node";
  line.epilogue = R"(Examples:
  bench node -o node.json          the profile, for check, compare and model
  bench node -o node.html          the same as one page, with all plots
  bench node --topology big.xml    the plan for another machine, and its time
)";
  line.flag("--cached", options.takes_cached, "measure only if no profile is cached for these CPUs");
  line.value("--size", "SIZE", options.memory_size_bytes,
             "for runs in memory (default: past the caches); such a profile is not cached", parse_size_bytes)
      .excludes({"--cached"});
  declare_bench_options(line, options.bench, node_defaults());
}

void write_profile(const Output& output, const Profile& profile) {
  Report report = page_of(profile_document(profile));
  report.kind = "profile";
  report.data = to_value(profile).members();
  output.write(report);
}

int run_node(const NodeOptions& options, const Tool& tool) {
  const Output output = results_output(tool);
  const BenchSetup setup = bench_setup(tool, options.bench, node_defaults());
  if (options.takes_cached && !setup.is_hypothetical) {
    if (const std::optional<Profile> profile = cached_profile(setup.topology, setup.cpus)) {
      warn_if_disturbed(*profile, tool);
      write_profile(output, *profile);
      return 0;
    }
  }
  const BenchPlan plan = plan_profile(setup, options.memory_size_bytes);
  if (setup.is_hypothetical) {
    output.write(plan_report("node", plan));
    return 0;
  }
  const auto save = [&](const BenchResults& results) {
    const Profile profile = make_profile(setup.topology, CpuSet(setup.cpus), results);
    if (results.is_complete && results.failed.empty() && !options.memory_size_bytes)
      cache_profile(profile, tool);
    write_profile(output, profile);
  };
  return run_plan(plan, setup, save).failed.empty() ? 0 : status_finding;
}

}  // namespace

BenchCommand node_command() {
  return {"node", "measure a profile of this machine in one run", with_options(declare_node, run_node)};
}

}  // namespace numawise
