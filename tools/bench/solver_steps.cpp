#include "bench/solver_steps.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/group_catalog.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

Value::Object run_members(const SolverResult& result) {
  Value::Array threads;
  for (const SolverResult::Thread& thread : result.threads) {
    threads.emplace_back(Value::Object{{"cpu", thread.cpu},
                                       {"at_border", thread.is_at_border},
                                       {"work_share", thread.work_share},
                                       {"idle_seconds", thread.idle_seconds},
                                       {"idle_share", thread.idle_share}});
  }
  Value::Object members = locality_members(result.pages, result.remote_share);
  const std::optional<FetchCounts>& blocks = result.blocks;
  members.insert(members.end(), {{"huge_page_share", result.huge_page_share.value},
                                 {"migrated_pages", result.migrated_pages},
                                 {"blocks", blocks ? Value(Value::Object{{"local", blocks->local},
                                                                         {"global", blocks->global},
                                                                         {"stolen", blocks->stolen}})
                                                   : Value()},
                                 {"border_weight", result.border_weight},
                                 {"by_thread", threads}});
  std::ranges::copy(result.findings, std::back_inserter(members));
  return members;
}

/// Local, global and stolen.
std::array<Cell, 3> fetch_shares(const std::optional<FetchCounts>& counts) {
  if (!counts) return {};
  const auto share = [&](std::uint64_t part) {
    return Cell::percent(static_cast<double>(part) /
                         static_cast<double>(counts->local + counts->global + counts->stolen));
  };
  return {share(counts->local), share(counts->global), share(counts->stolen)};
}

Table threads_table(const SolverResult& result) {
  Table table{{"Threads"}, {"Thread", "CPU", "At node border", "Work", "Idle", "Idle [ms]"}};
  for (const SolverResult::Thread& thread : result.threads) {
    table.rows.push_back({table.rows.size(), thread.cpu, thread.is_at_border ? "yes" : "no",
                          Cell::percent(thread.work_share), Cell::percent(thread.idle_share),
                          Cell::fixed(thread.idle_seconds * 1e3, 3)});
  }
  return table;
}

}  // namespace

SolverSteps::SolverSteps(const Tool& tool, ChosenCpus chosen, std::string steps_name, bool counts_flops,
                         const Sampling& sampling)
    : chosen_(std::move(chosen)),
      steps_name_(std::move(steps_name)),
      counts_flops_(counts_flops),
      sampling_(sampling) {
  if (tool.arguments().has("group"))
    groups_ = load_groups(
        tool.arguments().values("group"),
        topology_source(tool).description ? CounterHost(chosen_.topology, false) : CounterHost(), tool);
}

Experiment SolverSteps::experiment(const std::shared_ptr<SolverSteps>& steps, std::string name,
                                   const std::vector<SolverCase>& cases,
                                   const std::vector<RunPolicy>& policies, std::vector<std::string> labels) {
  if (labels.empty()) labels = distinguishing_labels(policies);
  Experiment experiment{std::move(name), steps->chosen_.topology};
  for (const SolverCase& its_case : cases) {
    for (std::size_t i = 0; i < policies.size(); ++i) {
      const bool names_case = cases.size() > 1 || labels[i].empty();
      const Run run{
          (names_case ? its_case.label : "") + (names_case && !labels[i].empty() ? ", " : "") + labels[i],
          its_case.label, policies[i]};
      Value::Object plan{{"name", its_case.name},
                         {"label", run.label},
                         {"cpus", steps->chosen_.cpus},
                         {"size_bytes", its_case.size_bytes}};
      std::ranges::copy(its_case.plan, std::back_inserter(plan));
      std::ranges::copy(policy_members(run.policy), std::back_inserter(plan));
      const std::string obstacle = run.policy.obstacle();
      if (!obstacle.empty()) steps->missing_.rows.emplace_back("n/a for " + run.label, obstacle);
      experiment.steps.push_back({run.label, plan, [=] { return steps->measure(its_case, run); }, obstacle});
    }
  }
  experiment.prepare = [cases, policies] {
    if (std::ranges::none_of(policies, [](const RunPolicy& policy) { return policy.obstacle().empty(); }))
      throw Error(policies.front().obstacle(), "use --runtime native");
    for (const SolverCase& its_case : cases) {
      for (const RunPolicy& policy : policies) check_fits(its_case.size_bytes, policy.placement);
    }
  };
  experiment.present = [steps](Report& report) {
    steps->present(report);
    if (steps->runs_.size() > 1) report.blocks.emplace_back(steps->chart());
    if (steps->runs_.size() == 1) report.figures.emplace_back(steps->chart());
  };
  return experiment;
}

Measured SolverSteps::measure(const SolverCase& its_case, Run run) {
  const Problem problem = its_case.problem();
  SampleCounters counters(groups_, chosen_.topology, chosen_.cpus);
  run.result = run_solver(problem, run.policy, chosen_.topology, chosen_.cpus, counters.around(sampling_));
  run.counted = counters.counted();
  const Samples& samples = run.result.samples;
  run.rate = samples.rate((counts_flops_ ? problem.flops_per_step : problem.updates_per_step) / 1e6);
  Value::Object members{{steps_name_ + "s", samples.steps},
                        {"updates_per_s", to_value(samples.rate(problem.updates_per_step))}};
  if (problem.flops_per_step > 0)
    members.emplace_back("flops_per_s", to_value(samples.rate(problem.flops_per_step)));
  run.lines.name = "Setup";
  its_case.describe(run.result, members, run.lines);
  std::ranges::copy(run_members(run.result), std::back_inserter(members));
  run.counted.add_to(members);
  return measured_from(samples, run.result.verified, std::move(members),
                       [this, run] { runs_.push_back(run); });
}

void SolverSteps::present_in_full(const Run& run, Report& report) const {
  const SolverResult& result = run.result;
  const auto between = [](double low, double high) {
    return text("{} to {}", Cell::fixed(low, 1).shown, Cell::fixed(high, 1).shown);
  };
  Fields outcome{"Result",
                 {{"Policy", describe(run.policy)},
                  {"Pages", describe(result.pages)},
                  {"Remote share", Cell::percent(result.remote_share.value)},
                  {"Migrated pages", result.migrated_pages},
                  {"Huge pages", Cell::percent(result.huge_page_share.value)},
                  {"Verified", result.verified ? "yes" : "NO: the result is wrong"},
                  {"Samples", text("{} of {} each; the rate is the median", run.rate.samples,
                                   count_of(result.samples.steps, steps_name_))},
                  {unit(), Cell::fixed(run.rate.median, 1)},
                  {"Middle half", between(run.rate.p25, run.rate.p75)},
                  {"5% to 95%", between(run.rate.p05, run.rate.p95)}}};
  if (result.blocks) {
    const auto [local, global, stolen] = fetch_shares(result.blocks);
    outcome.rows.emplace_back(
        "Fetches", text("{} local, {} global, {} stolen", local.shown, global.shown, stolen.shown));
  }
  if (result.border_weight) outcome.rows.emplace_back("Border weight", Cell::fixed(result.border_weight, 3));
  report.blocks.insert(report.blocks.end(), {outcome, threads_table(result)});
}

Table SolverSteps::comparison() const {
  const bool has_fetches =
      std::ranges::any_of(runs_, [](const Run& run) { return run.result.blocks.has_value(); });
  const bool has_moves =
      std::ranges::any_of(runs_, [](const Run& run) { return run.result.migrated_pages > 0U; });
  Table table{{"Results"},
              {"Run", unit(), "5%", "25%", "75%", "95%", "Remote", "Idle"},
              {},
              runs_.size() > 1 ? Table::Style::plain : Table::Style::csv_only};
  if (has_fetches) table.columns.insert(table.columns.end(), {"Local", "Global", "Stolen"});
  if (has_moves) table.columns.emplace_back("Migrated");
  for (const Run& run : runs_) {
    std::vector<Cell>& row = table.rows.emplace_back(1, run.label);
    for (const double rate : {run.rate.median, run.rate.p05, run.rate.p25, run.rate.p75, run.rate.p95})
      row.push_back(Cell::fixed(rate, 1));
    double idle = 0;
    for (const SolverResult::Thread& thread : run.result.threads)
      idle += thread.idle_share / static_cast<double>(run.result.threads.size());
    row.insert(row.end(), {Cell::percent(run.result.remote_share.value), Cell::percent(idle)});
    if (has_fetches) std::ranges::copy(fetch_shares(run.result.blocks), std::back_inserter(row));
    if (has_moves) row.emplace_back(run.result.migrated_pages);
  }
  return table;
}

void SolverSteps::present(Report& report) const {
  // The lines about a case are those of its fastest run.
  for (auto first = runs_.begin(); first != runs_.end();) {
    const auto end =
        std::find_if(first, runs_.end(), [&](const Run& run) { return run.case_label != first->case_label; });
    report.blocks.emplace_back(
        std::ranges::max_element(first, end, {}, [](const Run& run) { return run.rate.median; })->lines);
    if (runs_.size() > 1) report.blocks.emplace_back(Lines{{""}});
    first = end;
  }
  report.blocks.emplace_back(Fields{"Team", {{"CPUs", join(chosen_.cpus, ",")}}});
  if (runs_.size() == 1) present_in_full(runs_.front(), report);
  report.blocks.emplace_back(comparison());
  if (!missing_.rows.empty()) report.blocks.emplace_back(missing_);
  for (const Run& run : runs_) {
    if (runs_.size() > 1 && !run.counted.groups.empty()) report.blocks.emplace_back(Heading{run.label});
    run.counted.add_to(report.blocks);
  }
}

BarChart SolverSteps::chart() const {
  BarChart chart{"Median, with the 5% and 95% quantiles", unit()};
  for (const Run& run : runs_)
    chart.groups.push_back({run.label, {{"", run.rate.median, std::pair(run.rate.p05, run.rate.p95)}}});
  return chart;
}

}  // namespace numawise
