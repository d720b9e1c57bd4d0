// bench jacobi

#include "base/format.hpp"
#include "base/units.hpp"
#include "measure/stream.hpp"
#include "schedule/openmp.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/solver_experiment.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {
namespace {

struct JacobiOptions {
  std::optional<GridSize> grid;
  std::optional<GridSize> block;
  std::vector<std::string> schemes;
  std::optional<std::size_t> sweeps;
  std::optional<double> bandwidth;
  PolicyOptions policies;
};

void declare_jacobi(CommandLine& line, JacobiOptions& options) {
  line.value("--size", "GRID", options.grid,
             "sites, fastest index first, as in 600x600x2400 or 8000x8000 (default: 400x400x400, or more if "
             "the caches are large)",
             [](const std::string& word) { return GridSize::parse(word, "--size"); });
  line.value("--block", "GRID", options.block,
             "the sites that a thread takes at a time (default: so that two layers of a block fit a cache)",
             [](const std::string& word) { return GridSize::parse(word, "--block"); });
  line.values("--scheme", "NAME", options.schemes, "auto (default), naive, blocked, nt or temporal",
              one_word_of("--scheme", {"auto", "naive", "blocked", "nt", "temporal"}));
  declare_sweeps(line, options.sweeps, "the sweeps in each sample, in place of -s");
  line.value("--bandwidth", "RATE", options.bandwidth,
             "memory bandwidth for the roofline, as in 34GB/s (default: measure it)", parse_bytes_per_s);
  line.flag("--study", options.policies.is_study, "run every variant of the locality-queue paper")
      .needs("a single scheme", [&options] { return given_or_all(options.schemes, {}).size() <= 1; });
  declare_policy_options(line, options.policies);
}

struct JacobiPoint : SolverPoint {
  std::vector<std::size_t> grid{};
  std::vector<std::size_t> block{};
  std::optional<std::vector<std::size_t>> tile{};  ///< Under temporal blocking.
  std::size_t sweeps_at_once = 1;
  std::optional<double> bytes_per_update{};
  bool fits_cache = false;
  std::optional<double> roofline_bytes_per_s{};
  std::string roofline_source{};
  std::optional<double> roofline_share{};
  std::string roofline_reason{};

  static void map_json(auto& json, auto& self) {
    map_head(json, self);
    json("grid", self.grid);
    json("scheme", self.case_name);
    if (!map_outcome(json, self)) return;
    json.derived("sweeps", [&] { return self.steps; });
    json("block", self.block);
    json("tile", self.tile);
    json("sweeps_at_once", self.sweeps_at_once);
    json("traffic_bytes_per_update", self.bytes_per_update);
    json("fits_cache", self.fits_cache);
    json("roofline_bytes_per_s", self.roofline_bytes_per_s);
    json.or_null("roofline_source", self.roofline_source);
    json("roofline_share", self.roofline_share);
    json.or_null("roofline_reason", self.roofline_reason);
  }

  [[nodiscard]] std::string roofline_text() const {
    if (!roofline_share || !roofline_bytes_per_s || !bytes_per_update) return "n/a: " + roofline_reason;
    return text("{} MLUP/s at {}{}; this reaches {}{}",
                Cell::fixed(*roofline_bytes_per_s / *bytes_per_update / 1e6, 0).shown,
                Cell::in_unit(roofline_bytes_per_s, 1e9, "GB/s", 1).shown,
                roofline_source.empty() ? "" : text(" ({})", roofline_source),
                Cell::percent(roofline_share).shown, fits_cache ? ", but the grids fit the cache" : "");
  }

  [[nodiscard]] Fields setup_lines() const {
    const std::string tiles =
        tile ? text("; {} sweeps at once in tiles of {}", sweeps_at_once, extents_text(*tile)) : "";
    return {"Setup",
            {{"Test",
              text("jacobi {}, {} points, {}", extents_text(grid), 2 * grid.size(), size_text(size_bytes))},
             {"Variant", text("{}, in blocks of {}{}", variant, extents_text(block), tiles)},
             {"Code balance",
              bytes_per_update ? text("{} bytes an update (modelled)", Cell::fixed(bytes_per_update, 1).shown)
                               : "n/a: " + roofline_reason},
             {"Roofline", roofline_text()}}};
  }
};

/// Measures the points of one command. The first point finds the bandwidth, and the first point of each
/// scheme its fastest plan.
class JacobiRuns {
 public:
  JacobiRuns(const JacobiOptions& options, const BenchSetup& setup)
      : caches(capacities_of(usable_caches(setup.topology, setup.cpus))), options_(options), setup_(setup) {
    if (options.bandwidth) bandwidth_ = Reading::of(*options.bandwidth);
  }

  void measure(JacobiPoint& point, const Sampling& sampling) {
    point.fits_cache = !caches.empty() && point.size_bytes <= 2 * caches.back() * setup_.cpus.size();
    if (!bandwidth_)
      bandwidth_ =
          point.fits_cache ? Reading::missing("the grids fit the cache") : copy_bandwidth(point.size_bytes);
    std::vector<JacobiPlan>& plans = plans_by_scheme.at(point.case_name);
    if (plans.size() > 1) plans = {fastest_of(plans)};
    const JacobiPlan& plan = plans.front();
    run_solver(Jacobi::problem(plan), setup_.topology, with_sweeps(sampling, options_.sweeps), point);
    point.variant = plan.variant();
    point.block = plan.block.extents();
    if (plan.scheme == Scheme::temporal) point.tile = plan.tile.extents();
    point.sweeps_at_once = plan.depth;
    point.roofline_bytes_per_s = bandwidth_->value;
    if (bandwidth_->value) point.roofline_source = options_.bandwidth ? "given" : "measured copy";
    point.roofline_reason = caches.empty() ? "the sizes of the caches are not known" : bandwidth_->reason;
    if (!caches.empty()) point.bytes_per_update = code_balance(plan, caches.back());
    if (point.roofline_reason.empty())
      point.roofline_share = point.updates_per_s->median * *point.bytes_per_update / *bandwidth_->value;
  }

  std::vector<std::uint64_t> caches;
  std::map<std::string, std::vector<JacobiPlan>> plans_by_scheme;

 private:
  /// With non-temporal stores, so that there is no write-allocate traffic beside the bytes that are counted.
  [[nodiscard]] Reading copy_bandwidth(std::uint64_t size_bytes) const {
    const StreamPlan copy =
        plan_stream(select_variants("copy", Stores::nontemporal, false), setup_.topology, setup_.cpus, {},
                    std::min(size_bytes, beyond_caches_bytes(setup_.topology, setup_.cpus)));
    const StreamResult result = run_stream(copy, setup_.topology, {.samples = 7});
    return result.verified ? Reading::of(result.samples.rate(copy.work_per_sweep().bytes).median)
                           : Reading::missing("the copy kernel failed its check");
  }

  /// To save time, the trials use fewer planes, but still too many for the caches.
  [[nodiscard]] JacobiPlan fastest_of(const std::vector<JacobiPlan>& candidates) const {
    const std::size_t planes =
        std::max<std::size_t>(beyond_caches_bytes(setup_.topology, setup_.cpus) /
                                  (2 * sizeof(double) * candidates.front().plane_pitch()),
                              32 * setup_.cpus.size());
    std::vector<Problem> problems;
    for (JacobiPlan plan : candidates) {
      if (plan.grid.sites[2] > 2 * planes) {
        const std::size_t blocks = divided_up(plan.grid.sites[2], plan.block.sites[2]);
        plan.grid.sites[2] = planes;
        plan.block.sites[2] =
            std::max(divided_up(planes, blocks), std::min<std::size_t>(plan.block.sites[2], 32));
      }
      problems.push_back(Jacobi::problem(plan));
    }
    const SolverTrial trial = try_solvers(problems, setup_.topology, setup_.cpus);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const JacobiPlan& plan = candidates[i];
      setup_.messages.detail(text("trial of {} in {}: {} MLUP/s", plan.variant(),
                                  (plan.depth > 1 ? plan.tile : plan.block).name(),
                                  in_millions(trial.updates_per_s[i]).shown));
    }
    return candidates[trial.fastest];
  }

  const JacobiOptions& options_;
  const BenchSetup& setup_;
  std::optional<Reading> bandwidth_;
};

/// The variants in Figure 3 of the locality-queue paper, and the native runtime's. Each label is
/// "<panel>, <bar>". The panel "static" is drawn as lines across the others.
std::vector<RunPolicy> jacobi_study_policies() {
  std::vector<RunPolicy> policies;
  const auto add = [&](const std::string& label, Runtime runtime, Schedule schedule) -> RunPolicy& {
    const Steal steal = runtime == Runtime::native ? Steal::nearest : Steal::cyclic;  // As in the paper.
    return policies.emplace_back(
        RunPolicy{.schedule = schedule, .runtime = runtime, .steal = steal, .label = label});
  };
  const Runtime baseline = OpenMpTeam::obstacle().empty() ? Runtime::openmp : Runtime::native;
  for (const std::string placement : {"serial", "interleave", "first-touch"})
    add("static, " + placement, baseline, Schedule::fixed).placement_name = placement;
  for (const Schedule schedule : {Schedule::tasks, Schedule::queues}) {
    for (const Init init : {Init::fixed, Init::cyclic}) {
      for (const BlockOrder order : {BlockOrder::ijk, BlockOrder::kji}) {
        RunPolicy& policy = add(text("OpenMP {}, {} {}", word_for(schedule),
                                     init == Init::cyclic ? "static,1" : "static", word_for(order)),
                                Runtime::openmp, schedule);
        std::tie(policy.init, policy.order) = std::pair(init, order);
      }
    }
  }
  for (const Schedule schedule : {Schedule::tasks, Schedule::queues}) {
    for (const bool is_pinned : {true, false}) {
      for (const Partitioner partitioner : {Partitioner::automatic, Partitioner::affinity}) {
        RunPolicy& policy = add(text("TBB {}, {} {}", word_for(schedule), is_pinned ? "pinned" : "unpinned",
                                     word_for(partitioner)),
                                Runtime::tbb, schedule);
        std::tie(policy.is_pinned, policy.partitioner) = std::pair(is_pinned, partitioner);
      }
    }
  }
  for (const Schedule schedule : {Schedule::fixed, Schedule::dynamic, Schedule::queues, Schedule::pattern})
    add(text("native, {}", word_for(schedule)), Runtime::native, schedule);
  return policies;
}

BenchPlan plan_jacobi_runs(const JacobiOptions& options, const BenchSetup& setup) {
  const std::size_t planes =
      beyond_caches_bytes(setup.topology, setup.cpus) / (2 * sizeof(double) * 400 * 400);
  const GridSize grid =
      options.grid.value_or(GridSize{3, {400, 400, std::max<std::size_t>(400, planes / 100 * 100)}});
  std::optional<GridSize> block = options.block;
  if (options.policies.is_study && !block) block = GridSize{grid.dimensions, {grid.sites[0], 10, 10}};
  const std::vector<RunPolicy> policies = choose_policies(options.policies, setup, jacobi_study_policies);
  // Temporal blocking has one block for each thread, which leaves other schedules nothing to do.
  const bool suits_temporal = !block && std::ranges::all_of(policies, [](const RunPolicy& policy) {
    return policy.schedule == Schedule::fixed && policy.init == Init::fixed;
  });
  const auto runs = std::make_shared<JacobiRuns>(options, setup);
  const std::vector<std::string> schemes =
      given_or_all(options.schemes, {options.policies.is_study ? "nt" : "auto"});
  BenchPlan plan;
  if (options.policies.is_study) plan.head = {{"study", true}};
  for (const std::string& word : schemes) {
    std::vector<JacobiPlan>& candidates = runs->plans_by_scheme[word];
    for (const Scheme scheme : {Scheme::naive, Scheme::blocked, Scheme::nontemporal, Scheme::temporal}) {
      const bool could_win = scheme != Scheme::naive && (scheme != Scheme::temporal || suits_temporal);
      if (word == "auto" ? could_win : word == word_for(scheme))
        std::ranges::copy(plan_jacobi(grid, scheme, block, runs->caches, setup.cpus.size()),
                          std::back_inserter(candidates));
    }
    const std::uint64_t size_bytes = Jacobi::problem(candidates.front()).size_bytes;
    plan_case(plan, JacobiPoint{{{{"jacobi", setup.cpus}}, size_bytes, word}, grid.extents()},
              schemes.size() == 1, policies,
              [runs](JacobiPoint& point, const Sampling& sampling) { runs->measure(point, sampling); });
  }
  return plan;
}

void add_study_charts(const std::vector<SolverPoint>& runs, Report& report) {
  BarChart rates{"Jacobi under every policy; the lines are static work sharing", "MLUP/s"};
  BarChart remote = remote_share_chart();
  for (const SolverPoint& run : runs) {
    const std::optional<Summary> rate = run.usable(run.updates_per_s);
    const std::size_t comma = run.label.find(", ");
    if (!rate || comma == std::string::npos) continue;
    const std::string panel = run.label.substr(0, comma);
    const BarChart::Bar share = remote_share_bar(run.label.substr(comma + 2), run);
    if (panel == "static") {
      rates.marks.push_back({rate->median / 1e6, share.series});
      if (share.value) remote.marks.push_back({*share.value, share.series});
      continue;
    }
    add_bar(rates, panel, share.series, rate, 1e6);
    if (remote.groups.empty() || remote.groups.back().name != panel) remote.groups.push_back({panel});
    remote.groups.back().bars.push_back(share);
  }
  add_chart(report.blocks, rates, "");
  if (std::ranges::any_of(runs, [](const SolverPoint& run) { return run.remote_share > 0; }))
    report.blocks.insert(report.blocks.end(), {remote, Paragraph{remote_share_caption}});
}

void view_jacobi(const Value& document, Report& report) {
  add_case_lines<JacobiPoint>(document, report);
  add_solver_tables(document, {}, report);
  const std::vector<SolverPoint> runs = solver_runs_in(document);
  // A study that was stopped within its first three runs has only lines, and no bars to draw them across.
  if (document["study"] == true && runs.size() > 3) return add_study_charts(runs, report);
  add_solver_chart(document, {}, report);
}

}  // namespace

extern const ExperimentDefinition jacobi_experiment{
    .name = "jacobi",
    .summary = "the Jacobi solver under any blocking, placement and schedule",
    .synopsis = "jacobi [--size GRID] [--scheme NAME]... [--study] [OPTION...]",
    .examples = R"(Repeat --scheme, or an option from --placement to --numa-balancing, to compare.
MLUP/s are millions of site updates a second.

Examples:
  bench jacobi --scheme naive --scheme blocked --scheme temporal
  bench jacobi --placement serial --placement first-touch --placement queues
  bench jacobi --study -o figure3.svg
)",
    .page = "bench-solvers",
    .defaults = solver_defaults(15),
    .plan = with_options(declare_jacobi, plan_jacobi_runs),
    .view = view_jacobi,
    .view_shows_counters = true};

}  // namespace numawise
