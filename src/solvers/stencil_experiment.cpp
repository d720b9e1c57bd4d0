// bench stencil

#include <cmath>

#include "base/format.hpp"
#include "measure/stream_plan.hpp"
#include "solvers/solver_experiment.hpp"
#include "solvers/stencils.hpp"

namespace numawise {
namespace {

struct StencilOptions {
  std::vector<StencilKind> kinds;
  std::optional<GridSize> grid;
  std::optional<std::size_t> sweeps;
  PolicyOptions policies;
};

void declare_stencil(CommandLine& line, StencilOptions& options) {
  declare_choices(line, "--kind", "NAME", options.kinds,
                  "red-black, multigrid, butterfly or variable (default: all)");
  line.value("--size", "NxM", options.grid, "M rows of N sites (default: too large for the caches)",
             [](const std::string& word) { return GridSize::parse(word, "--size"); })
      .needs("two numbers here, as in 4095x4095", [&options] { return options.grid->dimensions == 2; });
  declare_sweeps(line, options.sweeps, "the steps in each sample, in place of -s");
  line.flag("--study", options.policies.is_study,
            "compare the placements and schedules of the stencil paper");
  declare_policy_options(line, options.policies);
}

struct StencilPoint : SolverPoint {
  std::vector<std::size_t> grid{};

  static void map_json(auto& json, auto& self) {
    map_head(json, self);
    json("kind", self.case_name);
    json("grid", self.grid);
    if (map_outcome(json, self)) json.derived("sweeps", [&] { return self.steps; });
  }

  [[nodiscard]] Fields setup_lines() const {
    return {"Setup", {{"Test", text("{} {}, {}", case_name, extents_text(grid), size_text(size_bytes))}}};
  }
};

std::vector<RunPolicy> stencil_study_policies() {
  return {{"serial"},
          {.placement_name = "serial", .balancing = Balancing::system},
          {"interleave"},
          {"first-touch"},
          {.balancing = Balancing::system},
          {.schedule = Schedule::dynamic},
          {.schedule = Schedule::guided},
          {.schedule = Schedule::weighted}};
}

GridSize default_stencil_grid(const BenchSetup& setup) {
  const auto sites = static_cast<double>(beyond_caches_bytes(setup.topology, setup.cpus)) / sizeof(double);
  // A side of one less than a multiple of 1024 halves evenly for multigrid.
  const std::size_t side =
      std::max<std::size_t>(4, static_cast<std::size_t>(std::sqrt(sites / 2)) / 1024) * 1024 - 1;
  return {2, {side, 1, side}};
}

BenchPlan plan_stencil(const StencilOptions& options, const BenchSetup& setup) {
  using enum StencilKind;
  const GridSize grid = options.grid.value_or(default_stencil_grid(setup));
  const std::vector<RunPolicy> policies = choose_policies(options.policies, setup, stencil_study_policies);
  BenchPlan plan;
  for (const StencilKind kind :
       options.kinds.empty() ? std::vector{red_black, multigrid, butterfly, variable} : options.kinds) {
    const Problem problem = stencil_problem(kind, grid, setup.cpus.size());
    const StencilPoint point{{{{"stencil", setup.cpus}}, problem.size_bytes, problem.name}, grid.extents()};
    plan_case(plan, point, options.kinds.size() == 1, policies,
              [&, problem](StencilPoint& run, const Sampling& sampling) {
                run.variant = run.case_name;
                run_solver(problem, setup.topology, with_sweeps(sampling, options.sweeps), run);
              });
  }
  return plan;
}

void view_stencil(const Value& document, Report& report) {
  add_case_lines<StencilPoint>(document, report);
  add_solver_tables(document, {}, report);
  add_solver_chart(document, {}, report);
  HeatMap idle{"Idle time of each thread", "%", {"Run"}, {"CPU"}};
  for (const SolverPoint& run : solver_runs_in(document)) {
    // All runs have the same CPUs, unless the file is damaged.
    for (std::size_t i = idle.columns.names.size(); i < run.threads.size(); ++i)
      idle.columns.names.push_back(std::to_string(run.threads[i].cpu));
    idle.rows.names.push_back(text("{} {}", idle.values.size() + 1, run.label));
    auto& row = idle.values.emplace_back();
    for (const SolverPoint::Thread& thread : run.threads) row.emplace_back(100 * thread.idle_share);
  }
  for (auto& row : idle.values) row.resize(idle.columns.names.size());
  if (idle.values.size() > 1)
    report.blocks.insert(report.blocks.end(),
                         {idle, Paragraph{"A thread is idle while it waits for the others."}});
}

}  // namespace

extern const ExperimentDefinition stencil_experiment{
    .name = "stencil",
    .summary = "four kinds of stencil under any placement and schedule",
    .synopsis = "stencil [--kind NAME]... [--size NxM] [--study] [OPTION...]",
    .examples = R"(Repeat --kind, or an option from --placement to --numa-balancing, to compare.

Examples:
  bench stencil --kind red-black --schedule static --schedule weighted
  bench stencil --numa-balancing off --numa-balancing system
  bench stencil --kind multigrid --study -o study.svg
)",
    .page = "bench-solvers",
    .defaults = solver_defaults(9),
    .plan = with_options(declare_stencil, plan_stencil),
    .view = view_stencil,
    .view_shows_counters = true};

}  // namespace numawise
