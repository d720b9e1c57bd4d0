#include "measure/latency.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/stream_options.hpp"
#include "bench/stream_steps.hpp"
#include "measure/cpu_relations.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

Usage latency_usage() {
  return subcommand_usage(
      "latency against size, under load, and from core to core",
      "latency [--part PART]... [-c EXPR] [OPTION...]",
      {{"", "part", "PART", "size, load or cores (default: all three)", true},
       {"c", "cpus", "EXPR",
        "the first chases pointers, and the others make the\nload (default: all allowed CPUs)"},
       min_size_option,
       max_size_option,
       points_option,
       {"", "placement", "POLICY", "where the pages go (default: first-touch)"},
       {"", "huge-pages", "WHEN", "on (default), auto or off; off adds page walks"}},
      {},
      R"(Examples:
  bench latency -o latency.svg                     all three, as plots
  bench latency --part size --placement membind:1  up to remote memory
  bench latency --part cores -c S0                 between a socket's CPUs
)");
}

Value::Object chase_members(const char* name, const CpuList& cpus, const ChasePlan& plan) {
  return {{"name", name},
          {"cpus", cpus},
          {"size_bytes", plan.size_bytes},
          {"placement", plan.placement.name()},
          {"huge_pages", name_of(plan.huge_pages)}};
}

Measured measured_chase(const ChaseResult& result, std::function<void()> keep) {
  Value::Object members{{"latency_s", to_value(result.samples.time_per(1))},
                        {"latency_cycles", to_value(result.samples.cycles_per(1))},
                        {"pages", result.pages.reason.empty() ? Value(result.pages.pages) : Value()},
                        {"huge_page_share", result.huge_page_share.value},
                        {"reason", text_or_null(result.pages.reason)}};
  if (result.load_bytes_per_s) members.emplace_back("bytes_per_s", to_value(*result.load_bytes_per_s));
  return measured_from(result.samples, result.verified, std::move(members), std::move(keep));
}

class Latencies {
 public:
  explicit Latencies(const Tool& tool)
      : tool_(tool),
        chosen_(choose_bench_cpus(tool)),
        sampling_(requested_sampling(tool, {.samples = 9, .total_seconds = 0.06})),
        sizes_(requested_sizes(tool, 2048, beyond_caches_bytes(chosen_.topology, {chosen_.cpus.front()}))),
        curves_(cache_levels(chosen_.topology, {chosen_.cpus.front()}),
                {.title = "Latency of a load against size", .y = {"Latency", "ns", Axis::Kind::logarithmic}},
                1e-9, "latency_s") {
    for (Table* table : {&by_size_, &under_load_, &by_pair_}) add_summary_titles(*table, "Latency [ns]");
  }

  [[nodiscard]] const Topology& topology() const { return chosen_.topology; }

  void add_sizes(std::vector<Step>& steps) {
    std::uint64_t previous = 0;
    for (const std::uint64_t size : sizes_) {
      const ChasePlan plan = chase_on(size);
      if (std::exchange(previous, plan.size_bytes) == plan.size_bytes) continue;
      const std::string level = level_holding(curves_.levels(), plan.size_bytes);
      needed_bytes_ = std::max(needed_bytes_, plan.size_bytes);
      steps.push_back({"a chain of " + size_text(plan.size_bytes), chase_members("chase", {plan.cpu}, plan),
                       [this, plan, level] {
                         const ChaseResult result = Chase(plan, {}).measure(sampling_);
                         return measured_chase(result, [this, plan, level, samples = result.samples] {
                           curves_.add("chase", plan.size_bytes, samples.time_per(1));
                           by_size_.rows.push_back(
                               {plan.size_bytes, level, Cell::fixed(samples.cycles_per(1).median, 1)});
                           add_summary_cells(by_size_.rows.back(), samples.time_per(1), 1e-9, 2);
                         });
                       }});
      steps.back().plan.emplace_back("level", level);
    }
  }

  void add_loads(std::vector<Step>& steps) {
    // An SMT sibling would slow the chase by taking its core, and not by loading memory.
    const CpuList cpus = one_per_core(topology(), chosen_.cpus);
    const ChasePlan plan =
        chase_on(requested_size(tool_, "size").value_or(beyond_caches_bytes(topology(), cpus)));
    if (cpus.size() < 2) return add_obstacle(steps, "loaded", "a load needs a second core");
    note_if_cached(tool_, topology(), {cpus.front()});
    needed_bytes_ = std::max(needed_bytes_, 2 * plan.size_bytes);
    for (const std::optional<std::size_t> pause : std::initializer_list<std::optional<std::size_t>>{
             std::nullopt, 4096, 1024, 512, 256, 128, 64, 32, 0}) {
      steps.push_back({pause ? text("a load with pauses of {}", *pause) : "no load",
                       chase_members("loaded", cpus, plan), [this, plan, cpus, pause] {
                         if (!loaded_) loaded_.emplace(plan, CpuList(cpus.begin() + 1, cpus.end()));
                         const ChaseResult result = loaded_->measure(sampling_, pause);
                         if (pause == 0U) loaded_.reset();
                         return measured_chase(result, [this, result, pause] { keep_load(result, pause); });
                       }});
      steps.back().plan.emplace_back("pause", pause);
    }
  }

  void add_pairs(std::vector<Step>& steps) {
    const CpuList cpus = cpus_to_pair();
    if (cpus.size() < 2) return add_obstacle(steps, "core-to-core", "a pair needs a second CPU");
    for (const int cpu : cpus) pairs_.rows.names.push_back(std::to_string(cpu));
    pairs_.columns = pairs_.rows;
    pairs_.values.assign(cpus.size(), std::vector<std::optional<double>>(cpus.size()));
    const std::vector<Seat> seats = seats_of(topology(), cpus);
    const Sampling sampling =
        requested_sampling(tool_, {.samples = 9, .total_seconds = cpus.size() > 8 ? 0.01 : 0.06});
    for (std::size_t a = 0; a < cpus.size(); ++a) {
      for (std::size_t b = a + 1; b < cpus.size(); ++b) {
        const CpuList pair{cpus[a], cpus[b]};
        const std::string relation = name_of(relation_of(seats[a], seats[b]));
        steps.push_back({text("CPU {} and CPU {}", pair[0], pair[1]),
                         {{"name", "core-to-core"}, {"cpus", pair}, {"relation", relation}},
                         [=, this] {
                           const TimedResult result = measure_round_trips(pair[0], pair[1], sampling);
                           const Summary one_way = result.samples.time_per(2);
                           const Value::Object members{
                               {"latency_s", to_value(one_way)},
                               {"latency_cycles", to_value(result.samples.cycles_per(2))}};
                           return measured_from(result.samples, result.verified, members, [=, this] {
                             pairs_.values[a][b] = pairs_.values[b][a] = one_way.median * 1e9;
                             by_pair_.rows.push_back({pair[0], pair[1], relation});
                             add_summary_cells(by_pair_.rows.back(), one_way, 1e-9, 1);
                           });
                         }});
      }
    }
  }

  void check_memory() const { check_fits(needed_bytes_, requested_placements(tool_, chosen_).front()); }

  void present(Report& report) const {
    if (!by_size_.rows.empty()) report.blocks.emplace_back(by_size_);
    curves_.present(report);
    if (!under_load_.rows.empty())
      report.blocks.insert(report.blocks.end(), {Lines{{""}}, under_load_, load_plot_});
    if (!by_pair_.rows.empty()) {
      Table table = by_pair_;
      if (table.rows.size() > 28)
        table.style = Table::Style::csv_only;  // The matrix says the same in less room.
      report.blocks.insert(report.blocks.end(), {Lines{{""}}, table, pairs_});
    }
    if (!obstacles_.rows.empty()) report.blocks.emplace_back(obstacles_);
  }

 private:
  [[nodiscard]] ChasePlan chase_on(std::uint64_t size) const {
    const HugePages huge_pages =
        tool_.arguments().has("huge-pages") ? requested_huge_pages(tool_) : HugePages::on;
    return ChasePlan::on(topology(), chosen_.cpus.front(), size, requested_placements(tool_, chosen_).front(),
                         huge_pages);
  }

  void add_obstacle(std::vector<Step>& steps, const char* name, const char* why) {
    steps.push_back({name, {{"name", name}, {"cpus", chosen_.cpus}}, {}, why});
    obstacles_.rows.emplace_back(text("n/a for {}", name), why);
  }

  /// Pairs grow with the square, so a large machine is sampled evenly unless the user has chosen.
  [[nodiscard]] CpuList cpus_to_pair() const {
    constexpr std::size_t most = 32;
    if (tool_.arguments().has("cpus")) return chosen_.cpus;
    CpuList all = topology().in_compact_order(CpuSet(chosen_.cpus));
    if (all.size() <= most) return all;
    CpuList some;
    for (std::size_t i = 0; i < most; ++i)
      some.push_back(all[i / 2 * 2 * all.size() / most + i % 2]);  // Neighbours may be siblings.
    tool_.note(text("core to core uses {} of the {} CPUs; -c chooses others, or all", most, all.size()));
    return some;
  }

  void keep_load(const ChaseResult& result, std::optional<std::size_t> pause) {
    const double load = result.load_bytes_per_s->median / 1e9;
    load_plot_.series.front().points.push_back(plot_point(load, result.samples.time_per(1), 1e-9));
    under_load_.rows.push_back({pause ? std::to_string(*pause) : "idle", Cell::fixed(load, 2)});
    add_summary_cells(under_load_.rows.back(), result.samples.time_per(1), 1e-9, 1);
  }

  const Tool& tool_;
  ChosenCpus chosen_;
  Sampling sampling_;
  std::vector<std::uint64_t> sizes_;
  SizeCurves curves_;
  std::uint64_t needed_bytes_ = 0;
  std::optional<Chase> loaded_;
  Table by_size_{{"Latency by size"}, {"Size (Byte)", "Level", "Cycles"}};
  Table under_load_{{"Latency under load"}, {"Pause [idle turns]", "Load [GB/s]"}};
  Table by_pair_{{"Core to core"}, {"CPU", "Other CPU", "Relation"}};
  LinePlot load_plot_{
      "Latency of memory under load", {"Read by the other cores", "GB/s"}, {"Latency", "ns"}, {{"chase"}}};
  HeatMap pairs_{.title = "Latency from core to core, one way", .unit = "ns", .rows = {"CPU"}};
  Fields obstacles_{"Notes"};
};

Experiment plan_latency(const Tool& tool) {
  const auto latencies = std::make_shared<Latencies>(tool);
  Experiment experiment{"latency", latencies->topology()};
  for (const std::string& part : chosen_words(tool, "part", {"size", "load", "cores"})) {
    if (part == "size") latencies->add_sizes(experiment.steps);
    if (part == "load") latencies->add_loads(experiment.steps);
    if (part == "cores") latencies->add_pairs(experiment.steps);
  }
  experiment.prepare = [latencies] { latencies->check_memory(); };
  experiment.present = [latencies](Report& report) { latencies->present(report); };
  return experiment;
}

}  // namespace

const Subcommand latency_subcommand{"latency", "bench", latency_usage, plan_latency};

}  // namespace numawise
