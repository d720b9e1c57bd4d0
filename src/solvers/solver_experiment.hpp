#pragma once

#include <algorithm>

#include "measure/charts.hpp"
#include "solvers/solver_run.hpp"

// What bench jacobi, stencil and cg share. Each runs some cases, such as schemes, under some policies.
namespace numawise {

inline BenchDefaults solver_defaults(std::size_t samples) {
  return {.offers_oversubscribe = true, .sampling = {samples, 0.5}};
}

/// Throws unless some policy can run here, and the arrays fit under all of them.
void check_solver_can_run(std::uint64_t size_bytes, const std::vector<RunPolicy>& policies);

/// Adds a point for each policy. `point` describes the case, and `measure` is as for plan_point().
template <typename P, typename Measure>
void plan_case(BenchPlan& plan, P point, bool is_only_case, const std::vector<RunPolicy>& policies,
               const Measure& measure) {
  for (const RunPolicy& policy : policies) {
    point.policy = policy;
    point.label = policy.label.empty() ? point.case_name
                  : is_only_case       ? policy.label
                                       : point.case_name + ", " + policy.label;
    plan.points.push_back(plan_point(point.label, point, measure, policy.obstacle()));
  }
  plan.preparations.push_back([size = point.size_bytes, policies] { check_solver_can_run(size, policies); });
}

/// Declares --sweeps. with_sweeps() applies it.
void declare_sweeps(CommandLine& line, std::optional<std::size_t>& sweeps, std::string_view help);
Sampling with_sweeps(Sampling sampling, std::optional<std::size_t> sweeps);

/// The figure by which a solver's runs are compared.
struct SolverRate {
  const char* unit = "MLUP/s";
  const char* step_name = "sweep";
  std::optional<Summary> SolverPoint::*per_second = &SolverPoint::updates_per_s;

  [[nodiscard]] Summary of(const SolverPoint& point) const;
};

/// The runs that were measured.
template <typename P = SolverPoint>
std::vector<P> solver_runs_in(const Value& document) {
  std::vector<P> runs = points_in<P>(document);
  std::erase_if(runs, [](const Point& run) { return run.is_missing(); });
  return runs;
}

/// Adds the lines about each case, as its fastest run gives them through P::setup_lines().
template <typename P>
void add_case_lines(const Value& document, Report& report) {
  const std::vector<P> runs = solver_runs_in<P>(document);
  const auto rate = [](const P& run) { return SolverRate().of(run).median; };
  for (auto first = runs.begin(); first != runs.end();) {
    const auto end =
        std::find_if(first, runs.end(), [&](const P& run) { return run.case_name != first->case_name; });
    report.blocks.emplace_back(std::ranges::max_element(first, end, {}, rate)->setup_lines());
    if (runs.size() > 1) report.blocks.emplace_back(Lines{{""}});
    first = end;
  }
}

/// A single run in full, or several in one table; then their counters. It also gives the summary.
void add_solver_tables(const Value& document, const SolverRate& rate, Report& report);
/// A bar for each run.
void add_solver_chart(const Value& document, const SolverRate& rate, Report& report);

/// An empty chart for remote shares, and the bar of a point in it.
BarChart remote_share_chart();
BarChart::Bar remote_share_bar(const std::string& series, const MemoryPoint& point);
constexpr const char* remote_share_caption =
    "The share of the bytes that lay on another NUMA node than the thread that read or wrote them.";

}  // namespace numawise
