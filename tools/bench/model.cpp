#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "bench/command.hpp"
#include "measure/cpu_relations.hpp"
#include "model/prediction.hpp"
#include "results/experiments.hpp"
#include "results/profile_cache.hpp"

namespace numawise {
namespace {

struct ModelOptions {
  LoopRequest loop;
  std::optional<Overlap> overlap;
  std::optional<std::string> profile;
  GivenFigures figures;
  BenchOptions bench;

  [[nodiscard]] bool needs_own_profile() const { return !profile && figures.empty(); }
  [[nodiscard]] bool needs_cpus() const { return needs_own_profile() || loop.is_measured; }
};

BenchDefaults model_defaults(const LoopRequest& loop) {
  return {.cpus_help = "the cores for --measure and for this machine's profile (default: all allowed ones)",
          .offers_counters = false,
          .sampling = {.samples = 9, .total_seconds = loop.grid ? 0.5 : 0.2}};
}

void declare_figures(CommandLine& line, GivenFigures& figures) {
  const auto positive = [](const char* option) {
    return [option](const std::string& word) { return parse_positive(word, option); };
  };
  line.value("--bandwidth", "RATE", figures.bytes_per_s, "of memory, as in 34GB/s", parse_bytes_per_s);
  line.value("--peak", "RATE", figures.peak_flops_per_s, "of all cores in double precision, as in 147GF/s",
             parse_flops_per_s);
  line.values("--cache", "SIZE", figures.cache_bytes, "what a thread can count on; may repeat, from L1 on",
              parse_size_bytes)
      .needs("--jacobi")
      .needs("1kB or more", [&figures] { return std::ranges::min(figures.cache_bytes) >= 1000; });
  line.value("--cores", "N", figures.cores, "how many (default: 1)", count_up_to("--cores", max_cpus))
      .excludes({"--profile"});
  line.value("--clock", "RATE", figures.clock_hz, "as in 2.7GHz", parse_hertz);
  line.value("--flops-per-cycle", "N", figures.flops_per_cycle, "of a core, in place of --peak",
             positive("--flops-per-cycle"))
      .excludes({"--peak"});
  line.value("--load-width", "BYTES", figures.load_width, "what a core loads from L1 in a cycle",
             positive("--load-width"));
  line.value("--store-width", "BYTES", figures.store_width, "what it stores", positive("--store-width"));
  line.values("--link-width", "BYTES", figures.link_widths, "what L2 moves in a cycle; repeat for L3",
              positive("--link-width"));
  line.value("--divide-cycles", "N", figures.divide_cycles, "for dividing a cache line of numbers",
             positive("--divide-cycles"));
}

void declare_model(CommandLine& line, ModelOptions& options) {
  line.synopses = {"model (-t KERNEL|FILE | --jacobi GRID) [--measure] [OPTION...]"};
  line.page = "bench-node";
  line.epilogue = R"(ECM is the execution-cache-memory model. The options from --bandwidth to
--divide-cycles replace the figures of --profile; if you give any without it,
no profile is used.

Examples:
  bench model -t triad --measure
  bench model -t triad --bandwidth 34GB/s --peak 147GF/s
  bench model --jacobi 400x400x400 --cache 0.5MB
)";
  const auto grid = [](const char* option) {
    return [option](const std::string& word) { return GridSize::parse(word, option); };
  };
  LoopRequest& loop = options.loop;
  line.value("-t,--test", "KERNEL", loop.kernel, "a built-in kernel or a file")
      .as_input()
      .excludes({"--jacobi"});
  line.value("--jacobi", "GRID", loop.grid, "the Jacobi solver, as in 400x400x400", grid("--jacobi"));
  line.value("--scheme", "NAME", loop.scheme, "for --jacobi: naive (default), blocked or nt",
             one_of<Scheme>(
                 "--scheme",
                 {{"naive", Scheme::naive}, {"blocked", Scheme::blocked}, {"nt", Scheme::nontemporal}}))
      .needs("--jacobi");
  line.value("--block", "GRID", loop.block, "for --jacobi (default: from the layer condition)",
             grid("--block"))
      .needs("--jacobi");
  line.value(
      "--overlap", "KIND", options.overlap,
      "behind the scaling curve: none, partial or full (default: what fits the profile, or none)",
      one_of<Overlap>("--overlap",
                      {{"none", Overlap::none}, {"partial", Overlap::partial}, {"full", Overlap::full}}));
  line.flag("--measure", loop.is_measured, "run it, and show the error of each prediction")
      .excludes({"--topology", "--allowed"});
  line.value("--profile", "FILE", options.profile,
             "from bench node (default: the cached one, which is measured if there is none)")
      .as_input();
  declare_figures(line, options.figures);
  declare_bench_options(line, options.bench, model_defaults(loop));
  line["--cpus"].needs("--measure, or this machine's profile", [&options] { return options.needs_cpus(); });
  for (const char* option : {"--samples", "--duration"}) line[option].needs("--measure");
}

int run_model(const ModelOptions& options, const Tool& tool) {
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  check_loop(options.loop);
  BenchSetup setup = options.needs_cpus() ? bench_setup(tool, options.bench, model_defaults(options.loop))
                                          : BenchSetup{tool, {}, {}};
  const CpuList cores = one_per_core(setup.topology, setup.cpus);
  const std::optional<std::size_t> used_cores =
      options.needs_cpus() ? std::optional(cores.size()) : std::nullopt;
  const MachineModel machine = with_given_figures(
      options.profile || options.needs_own_profile()
          ? machine_model_of(find_profile(options.profile, setup), used_cores, options.overlap)
          : MachineModel{.cores = used_cores.value_or(1), .overlap = options.overlap.value_or(Overlap::none)},
      options.figures);
  if (options.needs_cpus() && cores.size() != machine.cores)
    throw Error(text("the model is for {} cores, but {} would be measured", machine.cores, cores.size()),
                "choose as many with -c");
  const ModelledLoop loop = model_loop(options.loop, machine, tool);
  if (!options.loop.is_measured) {
    output.write(prediction_report(predict(loop, machine, std::nullopt)));
    return 0;
  }
  setup.cpus = cores;
  const auto save = [&](const BenchResults& results) {
    Report report = prediction_report(predict(loop, machine, loop_rates(results, setup.topology)));
    report.data.insert(report.data.end(), {{"complete", results.is_complete}, {"results", results.points}});
    std::ranges::copy(doubts_about_points(report.data), std::back_inserter(report.doubts));
    output.write(report);
  };
  return run_plan(plan_loop_rates(loop, setup), setup, save).failed.empty() ? 0 : status_finding;
}

}  // namespace

BenchCommand model_command() {
  return {"model", "predict a loop with the roofline and ECM models", with_options(declare_model, run_model)};
}

}  // namespace numawise
