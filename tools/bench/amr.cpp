#include "solvers/amr.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"
#include "bench/solver_steps.hpp"
#include "bench/stream_options.hpp"
#include "memory/capacity.hpp"
#include "schedule/scotch.hpp"

namespace numawise {
namespace {

Usage amr_usage() {
  Usage usage{
      .name = "bench",
      .summary = "an adaptive solver whose load moves, with and without migration",
      .synopses = {"amr [--placement POLICY]... [--steps N] [--study] [OPTION...]"},
      .options =
          {{"", "blocks-per-side", "N", "of the square (default: 16)"},
           {"", "cells-per-side", "N", "of a coarsest block (default: 100; in a study, 20)"},
           {"", "steps", "N", "time steps (default: 200; in a study, once across)"},
           {"", "adapt-every", "N", "steps between adaptations (default: 20)"},
           {"", "placement", "POLICY",
            "first-touch (default), next-touch, serial,\ninterleave[:NODES], membind:NODES or preferred:NODE",
            true},
           {"", "migrate", "HOW", "next-touch moves blocks by touch (default) or pull"},
           {"", "study", "", "the next-touch paper's UMA, NUMA and NUMA-MIG"},
           {"", "samples", "N", "how often to run the whole (default: 1)"}},
      .epilogue = R"(Examples:
  bench amr --study
  bench amr --cells-per-side 20 --steps 4000 --placement next-touch
)"};
  std::ranges::copy(stream_options({"cpus", "huge-pages", "oversubscribe", "quiet"}),
                    std::back_inserter(usage.options));
  return usage;
}

struct AmrCase {
  std::string label;
  AmrPlan plan;
  AmrResult result{};
  Summary seconds{};
};

AmrPlan requested_amr(const Tool& tool) {
  const bool is_study = tool.arguments().has("study");
  const auto count = [&](const std::string& option, std::size_t usual, std::size_t most) {
    return parse_count(tool.arguments().value(option).value_or(std::to_string(usual)), most, "--" + option);
  };
  AmrPlan plan{.huge_pages = requested_huge_pages(tool)};
  plan.blocks_per_side = count("blocks-per-side", plan.blocks_per_side, 128);  // Each block is two mappings.
  plan.cells_per_side = count("cells-per-side", is_study ? 20 : plan.cells_per_side, 100'000);
  tool.require("cells-per-side", plan.cells_per_side >= 4, "at least 4, for the interpolation");
  plan.steps = count("steps", is_study ? plan.steps_per_crossing() : plan.steps, 1'000'000'000);
  plan.adapt_every = count("adapt-every", plan.adapt_every, 1'000'000'000);
  return plan;
}

/// The paper's teams: one thread on each node, and as many on one node.
std::pair<CpuList, CpuList> study_teams(const Tool& tool, const ChosenCpus& chosen) {
  std::map<int, CpuList> by_node;
  for (const int cpu : chosen.cpus) by_node[chosen.topology.cpu(cpu).numa].push_back(cpu);
  CpuList together =
      std::ranges::max_element(by_node, {}, [](const auto& entry) { return entry.second.size(); })->second;
  if (by_node.size() == 1) {
    tool.note("the CPUs are on one NUMA node, so the three set-ups cannot differ");
    together.resize(std::min<std::size_t>(together.size(), 4));
    return {together, together};
  }
  CpuList apart;
  for (const auto& entry : by_node) apart.push_back(entry.second.front());
  if (together.size() < apart.size())
    tool.note(text("no node has {} of the CPUs, so UMA runs with {}", apart.size(),
                   count_of(together.size(), "thread")));
  together.resize(std::min(together.size(), apart.size()));
  return {together, apart};
}

std::vector<AmrCase> requested_amr_cases(const Tool& tool, const ChosenCpus& chosen) {
  tool.allow_one_of({"study", "placement"});
  const AmrPlan base = requested_amr(tool);
  const Migration migration = choices_of<bool>(tool, "migrate", std::array{"touch", "pull"}, {false}).front()
                                  ? Migration::pull
                                  : Migration::next_touch;
  std::vector<AmrCase> cases;
  const auto add = [&](const std::string& label, const CpuList& cpus, std::string_view word) {
    const RunPolicy policy = policy_placing(tool, chosen, word);
    if (policy.schedule == Schedule::queues)
      throw Error("bench amr has no queues, since each block has an owner", "use next-touch");
    AmrPlan& plan = cases.emplace_back(AmrCase{label.empty() ? policy.placement_name() : label, base}).plan;
    std::tie(plan.cpus, plan.placement, plan.migration) =
        std::tuple(cpus, policy.placement, policy.uses_next_touch ? migration : Migration::none);
    if (cpus.size() > base.blocks_per_side * base.blocks_per_side)
      throw Error(text("{} need more blocks", count_of(cpus.size(), "thread")),
                  "raise --blocks-per-side, or use fewer with -c");
  };
  if (tool.arguments().has("study")) {
    const auto [together, apart] = study_teams(tool, chosen);
    add("UMA", together, "first-touch");
    add("NUMA", apart, "first-touch");
    add("NUMA-MIG", apart, "next-touch");
    return cases;
  }
  std::vector<RunPolicy> policies;
  for (const std::string& word : tool.arguments().has("placement")
                                     ? tool.arguments().values("placement")
                                     : std::vector<std::string>{"first-touch"}) {
    add("", chosen.cpus, word);
    policies.push_back(policy_placing(tool, chosen, word));
  }
  tool.require("migrate", std::ranges::any_of(policies, &RunPolicy::uses_next_touch),
               "--placement next-touch");
  note_what_cannot_differ(tool, chosen, policies);
  return cases;
}

Value::Object amr_plan_members(const AmrCase& its_case) {
  const AmrPlan& plan = its_case.plan;
  const bool migrates = plan.migration != Migration::none;
  return {{"name", "amr"},
          {"label", its_case.label},
          {"cpus", plan.cpus},
          {"placement", migrates ? "next-touch" : plan.placement.name()},
          {"schedule", "static"},
          {"migrate", !migrates                           ? Value()
                      : plan.migration == Migration::pull ? "pull"
                                                          : "touch"},
          {"blocks_per_side", plan.blocks_per_side},
          {"cells_per_side", plan.cells_per_side},
          {"steps", plan.steps},
          {"adapt_every", plan.adapt_every}};
}

Measured measure_amr(AmrCase its_case, const Topology& topology, std::size_t samples,
                     const std::shared_ptr<std::vector<AmrCase>>& done) {
  Samples times{1};
  while (times.seconds.size() < samples)
    times.seconds.push_back((its_case.result = run_amr(its_case.plan, topology)).seconds);
  its_case.seconds = summarize(times.seconds);
  const AmrResult& result = its_case.result;
  std::map<int, Value> flows;
  for (const auto& [node, flow] : result.flows)
    flows[node] = Value::Object{{"to", flow.to}, {"from", flow.from}};
  Value::Object members{
      {"variant", "upwind_rk4"},
      {"size_bytes", result.size_bytes},
      {"verified", result.verified},
      {"seconds", to_value(its_case.seconds)},
      {"updates_per_s", to_value(times.rate(result.updates))},
      {"max_error", result.max_error},
      {"rms_error", result.rms_error},
      {"checksum", text("{:016x}", result.checksum)},
      {"blocks_by_level", std::vector(result.blocks_by_level.begin(), result.blocks_by_level.end())},
      {"repartitions", result.repartitions},
      {"load_balance", result.mean_balance},
      {"reassigned_share", result.reassigned_share},
      {"migrated_share", result.migrated_share},
      {"migrated_pages", result.migrated_pages()},
      {"migrated_by_node", flows},
      {"migration_seconds", result.migration_seconds}};
  std::ranges::copy(locality_members(result.pages, result.remote_share), std::back_inserter(members));
  return {members, result.verified, {}, [done, its_case] { done->push_back(its_case); }};
}

/// The paper's Table 1, with a column for each run.
Table amr_table(const std::vector<AmrCase>& cases) {
  Table table{{"Results"}, {""}};
  for (const AmrCase& its_case : cases) {
    const AmrResult& result = its_case.result;
    const std::vector<std::pair<const char*, Cell>> column{
        {"CPUs", CpuSet(its_case.plan.cpus).to_list()},
        {"Total time [s]", Cell::fixed(its_case.seconds.median, 2)},
        {"Of it migration [s]", Cell::fixed(result.migration_seconds, 2)},
        {"MLUP/s", Cell::fixed(result.updates / its_case.seconds.median / 1e6, 1)},
        {"Remote share of bytes", Cell::percent(result.remote_share.value)},
        {"Mean load balance", Cell::fixed(result.mean_balance, 3)},
        {"Repartitions", result.repartitions},
        {"Pages reassigned in each", Cell::percent(result.reassigned_share)},
        {"Pages migrated in each", Cell::percent(result.migrated_share)},
        {"Largest error", Cell::scientific(result.max_error, 3)},
        {"Verified", !result.verified   ? "n/a: too coarse"
                     : *result.verified ? "yes"
                                        : "NO"}};
    table.columns.push_back(its_case.label);
    for (std::size_t i = 0; i < column.size(); ++i) {
      if (i == table.rows.size()) table.rows.push_back({column[i].first});
      table.rows[i].push_back(column[i].second);
    }
  }
  return table;
}

void present_amr(const std::vector<AmrCase>& cases, Report& report) {
  const AmrPlan& plan = cases.front().plan;
  const std::size_t cells = plan.cells_per_side;
  const double crossings = static_cast<double>(plan.steps) * plan.step_duration();
  report.blocks = {
      Fields{"Setup",
             {{"Test", text("amr, {0}x{0} blocks of {1}, {2} or {3} cells a side, {4}", plan.blocks_per_side,
                            cells, 2 * cells, 4 * cells, size_text(cases.front().result.size_bytes))},
              {"Steps", text("{}, in which the pulse goes {} of the way across", plan.steps,
                             Cell::percent(crossings).shown)}}},
      amr_table(cases)};
  BarChart times{"Total time", "s", {}, 2};
  BarChart remote{"Bytes on another node than the thread", "%", {}, 1};
  Fields pages{"Pages"};
  for (const AmrCase& its_case : cases) {
    const std::optional<double> share = its_case.result.remote_share.value;
    times.groups.push_back({its_case.label, {{"", its_case.seconds.median}}});
    remote.groups.push_back({its_case.label, {{"", share ? std::optional(100 * *share) : share}}});
    pages.rows.emplace_back("Pages, " + its_case.label, describe(its_case.result.pages));
  }
  report.blocks.emplace_back(pages);
  for (const AmrCase& its_case : cases) {
    if (its_case.plan.migration == Migration::none) continue;
    Table flows{{"Migration", its_case.label},
                {"Node", "Migrated to", "Migrated from", "Net flow", "Traffic", "Bytes"}};
    for (const auto& [node, flow] : its_case.result.flows) {
      flows.rows.push_back({node, flow.to, flow.from, flow.to - flow.from, flow.to + flow.from,
                            size_text(static_cast<std::uint64_t>(flow.to + flow.from) * page_size_bytes())});
    }
    report.blocks.insert(report.blocks.end(), {Lines{{"", "Pages migrated under " + its_case.label}}, flows});
  }
  std::vector<Block>& place = cases.size() > 1 ? report.blocks : report.figures;
  place.insert(place.end(), {times, remote});
}

Experiment plan_amr(const Tool& tool) {
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const std::vector<AmrCase> cases = requested_amr_cases(tool, chosen);
  const std::size_t samples = requested_sampling(tool, {.samples = 1}).samples;
  const auto done = std::make_shared<std::vector<AmrCase>>();
  Experiment experiment{"amr", chosen.topology};
  for (const AmrCase& its_case : cases)
    experiment.steps.push_back({its_case.label, amr_plan_members(its_case),
                                [=] { return measure_amr(its_case, chosen.topology, samples, done); }});
  experiment.prepare = [cases] {
    for (const AmrCase& its_case : cases) {
      if (its_case.plan.cpus.size() > 1 && !scotch_obstacle().empty())
        throw Error(scotch_obstacle(), "install libscotch-dev and build again, or use one thread");
      check_fits(its_case.plan.most_bytes(), its_case.plan.placement);
    }
  };
  experiment.present = [done](Report& report) { present_amr(*done, report); };
  return experiment;
}

}  // namespace

const Subcommand amr_subcommand{"amr", "bench-solvers", amr_usage, plan_amr};

}  // namespace numawise
