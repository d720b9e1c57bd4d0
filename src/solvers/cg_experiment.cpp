// bench cg

#include "base/format.hpp"
#include "measure/stream_plan.hpp"
#include "memory/capacity.hpp"
#include "solvers/cg.hpp"
#include "solvers/solver_experiment.hpp"
#include "solvers/vector_loops.hpp"

namespace numawise {
namespace {

struct CgOptions {
  std::optional<std::uint64_t> rows;
  std::vector<MatrixShape> shapes;
  std::optional<std::string> matrix_path;
  std::size_t iterations = 10;
  PolicyOptions policies;
};

void declare_cg(CommandLine& line, CgOptions& options) {
  line.value("--rows", "N", options.rows, "rows of a generated matrix (default: too many for the caches)",
             count_up_to("--rows", most_matrix_rows));
  declare_choices(line, "--shape", "NAME", options.shapes,
                  "the lengths of its rows: uneven (default), even, or skewed (long in the first half)");
  line.value("--matrix", "FILE", options.matrix_path, "a Matrix Market file: symmetric, positive definite")
      .excludes({"--rows", "--shape"})
      .as_input();
  line.value("--iterations", "N", options.iterations, "iterations in each solve (default: 10)",
             count_up_to("--iterations", 1'000'000));
  declare_policy_options(line, options.policies);
}

struct CgPoint : SolverPoint {
  std::uint64_t rows = 0;
  std::uint64_t entries = 0;
  std::size_t iterations = 0;

  static void map_json(auto& json, auto& self) {
    map_head(json, self);
    json("matrix", self.case_name);
    json("rows", self.rows);
    json("entries", self.entries);
    json("iterations", self.iterations);
    if (!map_outcome(json, self)) return;
    json.derived("solves", [&] { return self.steps; });
    json("residual", self.residual);
  }

  [[nodiscard]] Fields setup_lines() const {
    return {
        "Setup",
        {{"Test", text("cg, {} from x = 0, {}", count_of(iterations, "iteration"), size_text(size_bytes))},
         {"Matrix", text("{}: {} rows, {} entries", case_name, rows, entries)},
         {"Residual", Cell::scientific(residual, 3).shown + " of the right-hand side"}}};
  }
};

std::vector<SparseMatrix> matrices_to_solve(const CgOptions& options, const BenchSetup& setup) {
  std::vector<SparseMatrix> matrices;
  if (options.matrix_path) {
    matrices.push_back(read_matrix_market(*options.matrix_path));
    return matrices;
  }
  const std::uint64_t rows = options.rows.value_or(beyond_caches_bytes(setup.topology, setup.cpus) /
                                                   cg_size_bytes(1, mean_row_entries) / 100'000 * 100'000);
  // A plan for another machine needs memory too, to count the entries of each row.
  check_fits(setup.is_hypothetical ? 9 * rows : cg_size_bytes(rows, rows * mean_row_entries), {});
  for (const MatrixShape shape : options.shapes.empty() ? std::vector{MatrixShape::uneven} : options.shapes)
    matrices.push_back(generate_matrix(rows, shape));
  return matrices;
}

BenchPlan plan_cg(const CgOptions& options, const BenchSetup& setup) {
  const std::vector<RunPolicy> policies = choose_policies(options.policies, setup);
  BenchPlan plan;
  for (SparseMatrix& source : matrices_to_solve(options, setup)) {
    const auto matrix = std::make_shared<const SparseMatrix>(std::move(source));
    const Problem problem = cg_problem(matrix, options.iterations);
    const CgPoint point{{{{"cg", setup.cpus}}, problem.size_bytes, matrix->name},
                        matrix->rows(),
                        matrix->entries(),
                        options.iterations};
    plan_case(plan, point, options.shapes.size() <= 1, policies,
              [problem, &setup](CgPoint& run, const Sampling& sampling) {
                run.variant = "csr_" + sparse_loops().suffix;
                run_solver(problem, setup.topology, sampling, run);
              });
  }
  return plan;
}

void view_cg(const Value& document, Report& report) {
  const SolverRate rate{"MFlop/s", "solve", &SolverPoint::flops_per_s};
  add_case_lines<CgPoint>(document, report);
  add_solver_tables(document, rate, report);
  add_solver_chart(document, rate, report);
}

}  // namespace

extern const ExperimentDefinition cg_experiment{
    .name = "cg",
    .summary = "conjugate gradients on a sparse matrix, under any schedule",
    .synopsis = "cg [--rows N | --matrix FILE] [--iterations N] [OPTION...]",
    .examples = R"(Repeat --shape, or an option from --placement to --numa-balancing, to compare.

Examples:
  bench cg --schedule static --schedule dynamic --schedule pattern
  bench cg --schedule pattern --steal nearest --steal farthest --steal off
  bench cg --matrix bcsstk17.mtx --iterations 500
)",
    .page = "bench-solvers",
    .defaults = solver_defaults(9),
    .plan = with_options(declare_cg, plan_cg),
    .view = view_cg,
    .view_shows_counters = true};

}  // namespace numawise
