#include "solvers/solver_experiment.hpp"

#include <cmath>

#include "base/format.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

Cell solver_rate_cell(double per_second) { return Cell::fixed(per_second / 1e6, 1); }

/// Local, global and stolen.
std::array<Cell, 3> fetch_shares(const std::optional<SolverPoint::Fetches>& counts) {
  if (!counts) return {};
  const auto share = [&](std::uint64_t part) {
    return Cell::percent(static_cast<double>(part) /
                         static_cast<double>(counts->local + counts->global + counts->stolen));
  };
  return {share(counts->local), share(counts->global), share(counts->stolen)};
}

void add_single_run(const SolverPoint& run, const SolverRate& rate, Report& report) {
  const Summary figure = rate.of(run);
  const auto between = [](double low, double high) {
    return text("{} to {}", solver_rate_cell(low).shown, solver_rate_cell(high).shown);
  };
  Fields outcome{"Result",
                 {{"Policy", run.policy.description()},
                  {"Pages", run.pages_text()},
                  {"Remote share", Cell::percent(run.remote_share)},
                  {"Migrated pages", run.migrated_pages},
                  {"Huge pages", Cell::percent(run.huge_page_share)},
                  {"Verified", !run.verified   ? "n/a"
                               : *run.verified ? "yes"
                                               : "NO: the result is wrong"},
                  {"Samples", text("{} of {} each; the rate is the median", figure.samples,
                                   count_of(run.steps, rate.step_name))},
                  {rate.unit, solver_rate_cell(figure.median)},
                  {"Middle half", between(figure.p25, figure.p75)},
                  {"5% to 95%", between(figure.p05, figure.p95)}}};
  if (run.blocks) {
    const auto [local, global, stolen] = fetch_shares(run.blocks);
    outcome.rows.emplace_back(
        "Fetches", text("{} local, {} global, {} stolen", local.shown, global.shown, stolen.shown));
  }
  if (run.border_weight) outcome.rows.emplace_back("Border weight", Cell::fixed(run.border_weight, 3));
  Table threads{{"Threads"}, {"Thread", "CPU", "At node border", "Work", "Idle", "Idle [ms]"}};
  for (const SolverPoint::Thread& thread : run.threads) {
    threads.rows.push_back({threads.rows.size(), thread.cpu, thread.is_at_border ? "yes" : "no",
                            Cell::percent(thread.work_share), Cell::percent(thread.idle_share),
                            Cell::fixed(thread.idle_seconds * 1e3, 3)});
  }
  report.blocks.insert(report.blocks.end(), {outcome, threads});
}

Table table_of_runs(const std::vector<SolverPoint>& runs, const SolverRate& rate) {
  const bool has_fetches = std::ranges::any_of(runs, [](const auto& run) { return run.blocks.has_value(); });
  const bool has_moves = std::ranges::any_of(runs, [](const auto& run) { return run.migrated_pages > 0U; });
  Table table{{"Results"}, {"Run", rate.unit, "5%", "25%", "75%", "95%", "Remote", "Idle"}};
  if (runs.size() <= 1) table.style = Table::Style::csv_only;
  if (has_fetches) table.columns.insert(table.columns.end(), {"Local", "Global", "Stolen"});
  if (has_moves) table.columns.emplace_back("Migrated");
  for (const SolverPoint& run : runs) {
    std::vector<Cell>& row = table.rows.emplace_back(1, run.label);
    const Summary figure = rate.of(run);
    for (const double value : {figure.median, figure.p05, figure.p25, figure.p75, figure.p95})
      row.push_back(solver_rate_cell(value));
    double idle = 0;
    for (const SolverPoint::Thread& thread : run.threads) idle += thread.idle_share;
    row.insert(row.end(), {Cell::percent(run.remote_share),
                           Cell::percent(idle / static_cast<double>(run.threads.size()))});
    if (has_fetches) std::ranges::copy(fetch_shares(run.blocks), std::back_inserter(row));
    if (has_moves) row.emplace_back(run.migrated_pages);
  }
  return table;
}

BarChart chart_of_runs(const std::vector<SolverPoint>& runs, const SolverRate& rate) {
  BarChart chart{"Rate of each run", rate.unit};
  for (const SolverPoint& run : runs) add_bar(chart, run.label, "", run.usable(run.*rate.per_second), 1e6);
  return chart;
}

}  // namespace

void check_solver_can_run(std::uint64_t size_bytes, const std::vector<RunPolicy>& policies) {
  if (std::ranges::none_of(policies, &std::string::empty, &RunPolicy::obstacle))
    throw Error(policies.front().obstacle(), "use --runtime native");
  for (const RunPolicy& policy : policies) check_fits(size_bytes, policy.placement);
}

void declare_sweeps(CommandLine& line, std::optional<std::size_t>& sweeps, std::string_view help) {
  line.value("--sweeps", "N", sweeps, help, count_up_to("--sweeps", 1'000'000'000)).excludes({"--duration"});
}

Sampling with_sweeps(Sampling sampling, std::optional<std::size_t> sweeps) {
  sampling.steps = sweeps;
  return sampling;
}

/// A damaged file may lack the figure. NaN is shown as n/a.
Summary SolverRate::of(const SolverPoint& point) const {
  return (point.*per_second).value_or(Summary{NAN, NAN, NAN, NAN, NAN, NAN, NAN});
}

void add_solver_tables(const Value& document, const SolverRate& rate, Report& report) {
  const std::vector<SolverPoint> runs = solver_runs_in(document);
  if (!runs.empty()) report.blocks.emplace_back(Fields{"Team", {{"CPUs", join(runs.front().cpus, ",")}}});
  if (runs.size() == 1) add_single_run(runs.front(), rate, report);
  report.blocks.emplace_back(table_of_runs(runs, rate));
  Fields missing{"Notes"};
  for (const AnyPoint& point : points_in<AnyPoint>(document)) {
    if (point.is_missing()) missing.rows.emplace_back("n/a for " + point.label, point.reason);
  }
  if (!missing.rows.empty()) report.blocks.emplace_back(missing);
  for (const SolverPoint& run : runs) {
    if (runs.size() > 1 && !run.groups.empty()) report.blocks.emplace_back(Heading{run.label});
    add_counter_tables(report, run);
  }
  if (const BarChart chart = chart_of_runs(runs, rate); !chart.groups.empty())
    add_to_summary(report, text("With {}, the median rate was {}.",
                                count_of(runs.front().cpus.size(), "thread"), range_of_bars(chart)));
}

void add_solver_chart(const Value& document, const SolverRate& rate, Report& report) {
  const std::vector<SolverPoint> runs = solver_runs_in(document);
  const BarChart chart = chart_of_runs(runs, rate);
  if (chart.groups.empty()) report.figures.emplace_back(chart);  // So that an SVG can still be written.
  add_chart(runs.size() > 1 ? report.blocks : report.figures, chart, "");
}

BarChart remote_share_chart() { return {"Bytes on another node than the thread", "%", {}, 1}; }

BarChart::Bar remote_share_bar(const std::string& series, const MemoryPoint& point) {
  return {series, point.remote_share ? std::optional(100 * *point.remote_share) : std::nullopt};
}

}  // namespace numawise
