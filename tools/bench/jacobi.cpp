#include "solvers/jacobi.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/units.hpp"
#include "bench/jacobi_study.hpp"
#include "bench/stream_options.hpp"
#include "memory/capacity.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

Usage jacobi_usage() {
  return solver_usage(
      "the Jacobi solver under any blocking, placement and schedule",
      "jacobi [--size GRID] [--scheme NAME]... [--study] [OPTION...]",
      {{"", "size", "GRID",
        "sites, fastest index first, as in 600x600x2400 or\n8000x8000 (default: 400x400x400, or past the "
        "caches)"},
       {"", "block", "GRID",
        "what a thread takes at a time (default: so that two\nlayers of a block fit a cache)"},
       {"", "scheme", "NAME", "auto (default), naive, blocked, nt or temporal", true},
       {"", "sweeps", "N", "the sweeps in each sample, in place of -s"},
       {"", "bandwidth", "RATE", "the roofline's, as in 34GB/s (default: measured)"},
       {"", "study", "", "run every variant of the locality-queue paper"}},
      R"(Repeat --scheme, or an option from --placement to --numa-balancing, to compare.
MLUP/s are millions of site updates a second.

Examples:
  bench jacobi --scheme naive --scheme blocked --scheme temporal
  bench jacobi --placement serial --placement first-touch --placement queues
  bench jacobi --study -o figure3.svg
)");
}

/// What all of a command's Jacobi cases share.
struct JacobiSetting {
  const Tool& tool;
  ChosenCpus chosen;
  GridSize grid;
  std::vector<std::uint64_t> caches;
  std::optional<Reading> bandwidth{};
  bool is_bandwidth_given = false;
  bool fits_cache = false;

  /// That of a copy with non-temporal stores, whose traffic is what it says.
  void find_bandwidth(std::uint64_t size_bytes) {
    fits_cache = !caches.empty() && size_bytes <= 2 * caches.back() * chosen.cpus.size();
    if (fits_cache && !bandwidth) bandwidth = Reading::missing("the grids fit the cache");
    if (bandwidth) return;
    const StreamPlan copy =
        plan_stream(select_variants("copy", Stores::nontemporal, false), chosen.topology, chosen.cpus, {},
                    std::min(size_bytes, beyond_caches_bytes(chosen.topology, chosen.cpus)));
    const StreamResult result = run_stream(copy, chosen.topology, {.samples = 7});
    bandwidth = result.verified ? Reading::of(result.samples.rate(copy.work_per_sweep().bytes).median)
                                : Reading::missing("the copy kernel failed its check");
  }
};

/// On a grid that is cut short along z as far as the caches allow.
JacobiPlan fastest_plan(const JacobiSetting& setting, const std::vector<JacobiPlan>& candidates) {
  if (candidates.size() == 1) return candidates.front();
  const ChosenCpus& chosen = setting.chosen;
  const std::size_t enough_planes = beyond_caches_bytes(chosen.topology, chosen.cpus) /
                                    (2 * sizeof(double) * candidates.front().plane_pitch());
  std::vector<double> rates;
  for (JacobiPlan plan : candidates) {
    const std::size_t blocks = divided_up(plan.grid.sites[2], plan.block.sites[2]);
    if (plan.grid.sites[2] > 2 * std::max(enough_planes, 32 * chosen.cpus.size())) {
      plan.grid.sites[2] = std::max(enough_planes, 32 * chosen.cpus.size());
      plan.block.sites[2] =
          std::max(divided_up(plan.grid.sites[2], blocks), std::min<std::size_t>(plan.block.sites[2], 32));
    }
    rates.push_back(try_solver(Jacobi::problem(plan), chosen.topology, chosen.cpus));
    setting.tool.detail(text("trial of {} in {}: {} MLUP/s", plan.variant(),
                             (plan.depth > 1 ? plan.tile : plan.block).name(),
                             in_millions(rates.back()).shown));
  }
  return candidates[static_cast<std::size_t>(std::ranges::max_element(rates) - rates.begin())];
}

void describe_jacobi(const JacobiSetting& setting, const JacobiPlan& plan, const SolverResult& result,
                     Value::Object& members, Fields& lines) {
  std::optional<double> balance;
  Reading share = Reading::missing("the sizes of the caches are not known");
  if (!setting.caches.empty()) {
    balance = code_balance(plan, setting.caches.back()).bytes_per_update;
    share = *setting.bandwidth;
    if (share.value) share.value = result.samples.rate(plan.grid.count()).median * *balance / *share.value;
  }
  const std::optional<double> bandwidth = setting.bandwidth->value;
  const bool is_temporal = plan.scheme == Scheme::temporal;
  members.insert(members.end(), {{"variant", plan.variant()},
                                 {"block", plan.block.extents()},
                                 {"tile", is_temporal ? Value(plan.tile.extents()) : Value()},
                                 {"sweeps_at_once", plan.depth},
                                 {"traffic_bytes_per_update", balance},
                                 {"roofline_bytes_per_s", bandwidth},
                                 {"roofline_share", share.value},
                                 {"roofline_reason", text_or_null(share.reason)}});
  const std::string tiles =
      is_temporal ? text("; {} sweeps at once in tiles of {}", plan.depth, plan.tile.name()) : "";
  lines.rows = {
      {"Test", text("jacobi {}, {} points, {}", plan.grid.name(), 2 * plan.grid.dimensions,
                    size_text(Jacobi::problem(plan).size_bytes))},
      {"Variant", text("{}, in blocks of {}{}", plan.variant(), plan.block.name(), tiles)},
      {"Code balance", balance ? text("{} bytes an update (modelled)", Cell::fixed(balance, 1).shown)
                               : "n/a: " + share.reason},
      {"Roofline", !share.value ? "n/a: " + share.reason
                                : text("{} MLUP/s at {} ({}); this reaches {}{}",
                                       Cell::fixed(*bandwidth / *balance / 1e6, 0).shown,
                                       Cell::in_unit(bandwidth, 1e9, "GB/s", 1).shown,
                                       setting.is_bandwidth_given ? "given" : "measured copy",
                                       Cell::percent(share.value).shown,
                                       setting.fits_cache ? ", but the grids fit the cache" : "")}};
}

SolverCase jacobi_case(const std::shared_ptr<JacobiSetting>& setting, const std::string& label,
                       const std::vector<JacobiPlan>& candidates) {
  const auto plan = std::make_shared<std::optional<JacobiPlan>>();
  const std::uint64_t size_bytes = Jacobi::problem(candidates.front()).size_bytes;
  SolverCase made{label, "jacobi", size_bytes, {{"grid", setting->grid.extents()}, {"scheme", label}}};
  made.problem = [=] {
    setting->find_bandwidth(size_bytes);
    if (!*plan) *plan = fastest_plan(*setting, candidates);
    return Jacobi::problem(**plan);
  };
  made.describe = [=](const SolverResult& result, Value::Object& members, Fields& lines) {
    describe_jacobi(*setting, **plan, result, members, lines);
  };
  return made;
}

GridSize requested_jacobi_grid(const Tool& tool, const ChosenCpus& chosen) {
  if (const auto size = tool.arguments().value("size")) return GridSize::parse(*size, "--size");
  const std::size_t planes =
      beyond_caches_bytes(chosen.topology, chosen.cpus) / (2 * sizeof(double) * 400 * 400);
  return {3, {400, 400, std::max<std::size_t>(400, planes / 100 * 100)}};
}

Experiment plan_jacobi_command(const Tool& tool) {
  refuse_policy_options_with_study(tool);
  const Arguments& arguments = tool.arguments();
  const bool is_study = arguments.has("study");
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const GridSize grid = requested_jacobi_grid(tool, chosen);
  const auto setting = std::make_shared<JacobiSetting>(
      JacobiSetting{tool, chosen, grid, capacities_of(usable_caches(chosen.topology, chosen.cpus))});
  setting->is_bandwidth_given = arguments.has("bandwidth");
  if (setting->is_bandwidth_given)
    setting->bandwidth = Reading::of(parse_bytes_per_s(*arguments.value("bandwidth")));
  std::optional<GridSize> block;
  if (is_study) block = GridSize{grid.dimensions, {grid.sites[0], 10, 10}};
  if (const auto given = arguments.value("block")) block = GridSize::parse(*given, "--block");
  const std::vector<RunPolicy> policies = requested_policies(tool, chosen);

  std::vector<std::string> schemes{is_study ? "nt" : "auto"};
  if (arguments.has("scheme"))
    schemes = chosen_words(tool, "scheme", {"auto", "naive", "blocked", "nt", "temporal"});
  tool.require("study", schemes.size() == 1, "a single scheme");
  // Temporal blocking has one block for each thread, which leaves other schedules nothing to do.
  const bool is_plain = !block && std::ranges::all_of(policies, [](const RunPolicy& policy) {
    return policy.schedule == Schedule::fixed && !policy.has_cyclic_init;
  });
  std::vector<SolverCase> cases;
  for (const std::string& word : schemes) {
    std::vector<JacobiPlan> candidates;
    for (const Scheme scheme : {Scheme::naive, Scheme::blocked, Scheme::nontemporal, Scheme::temporal}) {
      const bool could_win = scheme != Scheme::naive && (scheme != Scheme::temporal || is_plain);
      if (word == "auto" ? could_win : word == scheme_names.at(static_cast<std::size_t>(scheme)))
        std::ranges::copy(plan_jacobi(grid, scheme, block, setting->caches, chosen.cpus.size()),
                          std::back_inserter(candidates));
    }
    cases.push_back(jacobi_case(setting, word, candidates));
  }
  const auto steps = std::make_shared<SolverSteps>(tool, chosen, "sweep", false,
                                                   requested_sampling(tool, {.total_seconds = 0.5}));
  if (is_study) return jacobi_study(tool, chosen, steps, cases.front());
  note_what_cannot_differ(tool, chosen, policies);
  return SolverSteps::experiment(steps, "jacobi", cases, policies);
}

}  // namespace

const Subcommand jacobi_subcommand{"jacobi", "bench-solvers", jacobi_usage, plan_jacobi_command};

}  // namespace numawise
