// bench amr

#include <cmath>

#include "base/format.hpp"
#include "memory/capacity.hpp"
#include "solvers/amr.hpp"
#include "solvers/solver_experiment.hpp"

namespace numawise {
namespace {

struct AmrOptions {
  AmrPlan plan;  ///< But for the next two, whose defaults differ in a study.
  std::optional<std::size_t> cells_per_side;
  std::optional<std::size_t> steps;
  Migration migration = Migration::touch;
  PolicyOptions policies;
};

void declare_amr(CommandLine& line, AmrOptions& options) {
  const auto has_word = [&options](std::string_view wanted) {
    return std::ranges::any_of(options.policies.placements, [&](const std::string& word) {
      return equal_ignoring_case(trim(word), wanted);
    });
  };
  // The limit is low because each block takes two of the process's memory mappings.
  line.value("--blocks-per-side", "N", options.plan.blocks_per_side,
             "blocks along a side of the square (default: 16)", count_up_to("--blocks-per-side", 128));
  line.value("--cells-per-side", "N", options.cells_per_side,
             "cells along a side of a coarsest block (default: 100; in a study, 20)",
             count_up_to("--cells-per-side", 100'000))
      .needs("at least 4, for the interpolation", [&options] { return options.cells_per_side >= 4U; });
  line.value("--steps", "N", options.steps,
             "time steps (default: 200; in a study, until the pulse has crossed the square)",
             count_up_to("--steps", 1'000'000'000));
  line.value("--adapt-every", "N", options.plan.adapt_every, "steps between adaptations (default: 20)",
             count_up_to("--adapt-every", 1'000'000'000));
  line.values(
          "--placement", "POLICY", options.policies.placements,
          "first-touch (default), next-touch, serial, interleave[:NODES], membind:NODES or preferred:NODE")
      .needs("another policy than queues, since each block has an owner; try next-touch",
             [=] { return !has_word("queues"); })
      .excludes({"--study"});
  line.value("--migrate", "HOW", options.migration, "next-touch moves blocks by touch (default) or pull",
             one_of<Migration>("--migrate", {{"touch", Migration::touch}, {"pull", Migration::pull}}))
      .needs("--placement next-touch",
             [=, &options] { return options.policies.is_study || has_word("next-touch"); });
  line.flag("--study", options.policies.is_study,
            "compare the set-ups of the next-touch paper: UMA, NUMA and NUMA-MIG");
  declare_huge_pages(line, options.policies.huge_pages);
}

/// The paper's two teams: as many threads on one NUMA node as there are nodes, and one thread on each node.
std::pair<CpuList, CpuList> amr_study_teams(const BenchSetup& setup) {
  std::map<int, CpuList> by_node;
  for (const int cpu : setup.cpus) by_node[setup.topology.cpu(cpu).numa].push_back(cpu);
  CpuList together =
      std::ranges::max_element(by_node, {}, [](const auto& entry) { return entry.second.size(); })->second;
  if (by_node.size() == 1) {
    setup.messages.note("the CPUs are on one NUMA node, so the three set-ups cannot differ");
    together.resize(std::min<std::size_t>(together.size(), 4));
    return {together, together};
  }
  CpuList apart;
  for (const auto& entry : by_node) apart.push_back(entry.second.front());
  if (together.size() < apart.size())
    setup.messages.note(text("no NUMA node has {} of the CPUs, so UMA runs with {}", apart.size(),
                             count_of(together.size(), "thread")));
  together.resize(std::min(together.size(), apart.size()));
  return {together, apart};
}

void add_amr_run(BenchPlan& plan, const AmrOptions& options, const BenchSetup& setup,
                 const std::string& label, const CpuList& cpus, const RunPolicy& policy) {
  AmrPoint point{{{"amr", cpus, label}}, options.plan};
  AmrPlan& amr = point.plan;
  amr.cells_per_side = options.cells_per_side.value_or(options.policies.is_study ? 20 : amr.cells_per_side);
  amr.steps = options.steps.value_or(options.policies.is_study ? amr.steps_per_crossing() : amr.steps);
  amr.placement = policy.placement;
  amr.huge_pages = options.policies.huge_pages;
  if (policy.uses_next_touch()) amr.migration = options.migration;
  if (cpus.size() > amr.blocks_per_side * amr.blocks_per_side)
    throw Error(text("{} need more blocks", count_of(cpus.size(), "thread")),
                "raise --blocks-per-side, or use fewer with -c");
  plan.points.push_back(plan_point(label, point, [&setup](AmrPoint& run, const Sampling& sampling) {
    run_amr(setup.topology, sampling, run);
  }));
  plan.points.back().prepare = [amr, threads = cpus.size()] {
    if (threads > 1 && !scotch_obstacle().empty())
      throw Error(scotch_obstacle(), "install libscotch-dev and build again, or use one thread");
    check_fits(amr.most_bytes(), amr.placement);
  };
}

BenchPlan plan_amr(const AmrOptions& options, const BenchSetup& setup) {
  BenchPlan plan;
  if (options.policies.is_study) {
    const auto [together, apart] = amr_study_teams(setup);
    add_amr_run(plan, options, setup, "UMA", together, {"first-touch"});
    add_amr_run(plan, options, setup, "NUMA", apart, {"first-touch"});
    add_amr_run(plan, options, setup, "NUMA-MIG", apart, {"next-touch"});
    return plan;
  }
  for (const RunPolicy& policy : choose_policies(options.policies, setup))
    add_amr_run(plan, options, setup, policy.placement_name, setup.cpus, policy);
  return plan;
}

/// The paper's Table 1, with a column for each run.
Table amr_table(const std::vector<AmrPoint>& runs) {
  Table table{{"Results"}, {""}};
  for (const AmrPoint& run : runs) {
    const std::vector<std::pair<const char*, Cell>> column{
        {"CPUs", CpuSet(run.cpus).to_list()},
        {"Total time [s]", Cell::fixed(median_of(run.seconds), 2)},
        {"Of it migration [s]", Cell::fixed(run.migration_seconds, 2)},
        {"MLUP/s", Cell::fixed(median_of(run.updates_per_s).value_or(NAN) / 1e6, 1)},
        {"Remote share of bytes", Cell::percent(run.remote_share)},
        {"Mean load balance", Cell::fixed(run.load_balance, 3)},
        {"Repartitions", run.repartitions},
        {"Pages reassigned in each", Cell::percent(run.reassigned_share)},
        {"Pages migrated in each", Cell::percent(run.migrated_share)},
        {"Largest error", Cell::scientific(run.max_error, 3)},
        {"Verified", !run.verified   ? "n/a: too coarse"
                     : *run.verified ? "yes"
                                     : "NO"}};
    table.columns.push_back(run.label);
    for (std::size_t i = 0; i < column.size(); ++i) {
      if (i == table.rows.size()) table.rows.push_back({column[i].first});
      table.rows[i].push_back(column[i].second);
    }
  }
  return table;
}

Table migration_table(const AmrPoint& run) {
  Table table{{"Migration", run.label},
              {"Node", "Migrated to", "Migrated from", "Net flow", "Traffic", "Bytes"}};
  for (const auto& [node, flow] : run.flows) {
    table.rows.push_back({node, flow.to, flow.from, static_cast<std::int64_t>(flow.to - flow.from),
                          flow.to + flow.from, size_text((flow.to + flow.from) * run.page_bytes)});
  }
  return table;
}

void view_amr(const Value& document, Report& report) {
  const std::vector<AmrPoint> runs = points_in<AmrPoint>(document);
  if (runs.empty()) return;
  const AmrPlan& plan = runs.front().plan;
  const std::size_t cells = plan.cells_per_side;
  const Fields setup{
      "Setup",
      {{"Test", text("amr, {0}x{0} blocks of {1}, {2} or {3} cells a side, {4}", plan.blocks_per_side, cells,
                     2 * cells, 4 * cells, size_text(runs.front().size_bytes))},
       {"Steps", text("{}, in which the pulse goes {} of the way across", plan.steps,
                      Cell::percent(static_cast<double>(plan.steps) * plan.step_duration()).shown)}}};
  BarChart times{"Total time", "s", {}, 2};
  BarChart remote = remote_share_chart();
  Fields pages{"Pages"};
  for (const AmrPoint& run : runs) {
    add_bar(times, run.label, "", run.usable(run.seconds));
    remote.groups.push_back({run.label, {remote_share_bar("", run)}});
    pages.rows.emplace_back("Pages, " + run.label, run.pages_text());
  }
  report.blocks.insert(report.blocks.end(), {setup, amr_table(runs), pages});
  for (const AmrPoint& run : runs) {
    if (run.plan.migration)
      report.blocks.insert(report.blocks.end(),
                           {Lines{{"", "Pages migrated under " + run.label}}, migration_table(run)});
  }
  std::vector<Block>& charts = runs.size() > 1 ? report.blocks : report.figures;
  add_chart(charts, times, "The time includes adapting, partitioning and migrating.");
  charts.insert(charts.end(), {remote, Paragraph{remote_share_caption}});
  if (!times.groups.empty())
    add_to_summary(report, text("{} took {}.", count_of(plan.steps, "time step"), range_of_bars(times)));
}

}  // namespace

extern const ExperimentDefinition amr_experiment{
    .name = "amr",
    .summary = "an adaptive solver whose load moves, with and without migration",
    .synopsis = "amr [--placement POLICY]... [--steps N] [--study] [OPTION...]",
    .examples = R"(A sample is a whole run, and by default there is one.

Examples:
  bench amr --study
  bench amr --cells-per-side 20 --steps 4000 --placement next-touch
)",
    .page = "bench-solvers",
    .defaults = {.offers_oversubscribe = true, .offers_duration = false, .sampling = {.samples = 1}},
    .plan = with_options(declare_amr, plan_amr),
    .view = view_amr};

}  // namespace numawise
