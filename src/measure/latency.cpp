#include "measure/latency.hpp"

#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/cpu_relations.hpp"
#include "measure/experiment.hpp"
#include "measure/size_curves.hpp"
#include "measure/timed_loops.hpp"
#include "memory/capacity.hpp"

namespace numawise {
namespace {

struct LatencyOptions : SizeRangeOptions {
  std::vector<std::string> parts;
};

/// Two threads pass one cache line back and forth. A step is a round trip, and the figures are for one way.
struct CorePairPoint : Point {
  std::string relation{};
  std::optional<Summary> latency_s{};
  std::optional<Summary> latency_cycles{};

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("relation", self.relation);
    if (!map_outcome(json, self)) return;
    json("latency_s", self.latency_s);
    json("latency_cycles", self.latency_cycles);
  }
};

void declare_latency(CommandLine& line, LatencyOptions& options) {
  line.values("--part", "PART", options.parts, "size, load or cores (default: all three)",
              one_word_of("--part", {"size", "load", "cores"}));
  declare_size_range(line, options);
  declare_stream_options(line, options, {"--placement", "--huge-pages"});
  line["--placement"].help = "where the pages go (default: first-touch)";
  line["--placement"].repeats = false;
  line["--huge-pages"].help = "on (default), auto or off; off adds page walks";
}

ChasePlan chain_of_size(const LatencyOptions& options, const BenchSetup& setup, std::uint64_t size_bytes) {
  return ChasePlan::on(setup.topology, setup.cpus.front(), size_bytes,
                       options.placements(setup.topology, setup.cpus).front(),
                       options.huge_pages.value_or(HugePages::on));
}

LatencyPoint chain_point(const char* name, const CpuList& cpus, const ChasePlan& chain) {
  return {{{name, cpus}}, chain.size_bytes, chain.placement.name(), name_of(chain.huge_pages)};
}

std::string mix_name(std::optional<std::size_t> reads_per_write) {
  return reads_per_write ? text("{}:1 reads to writes", *reads_per_write) : "reads only";
}

void record_chase(LatencyPoint& point, const ChaseResult& result) {
  point.record(result.samples, result.verified);
  point.record_pages(result.pages, {}, result.huge_page_share);
  point.latency_s = result.samples.time_per(1);
  point.latency_cycles = result.samples.cycles_per(1);
  point.load_bytes_per_s = result.load_bytes_per_s;
}

void add_missing_part(BenchPlan& plan, const BenchSetup& setup, const char* name, const char* why) {
  plan.points.push_back({name, to_value(Point{name, setup.cpus}).members(), {}, why});
}

void add_chain_sizes(BenchPlan& plan, const LatencyOptions& options, const BenchSetup& setup,
                     const std::vector<std::uint64_t>& sizes) {
  const std::vector<CacheLevel> levels = cache_levels(setup.topology, {setup.cpus.front()});
  plan.head = cache_levels_head(levels);
  std::uint64_t previous = 0;
  for (const std::uint64_t size : sizes) {
    const ChasePlan chain = chain_of_size(options, setup, size);
    if (std::exchange(previous, chain.size_bytes) == chain.size_bytes) continue;
    plan.points.push_back(plan_chase("a chain of " + size_text(chain.size_bytes), chain,
                                     level_holding(levels, chain.size_bytes)));
  }
}

void add_loads(BenchPlan& plan, const LatencyOptions& options, const BenchSetup& setup) {
  // An SMT sibling would slow the chase by taking its core, and not by loading memory.
  const CpuList cpus = one_per_core(setup.topology, setup.cpus);
  const ChasePlan chain =
      chain_of_size(options, setup, options.size_bytes.value_or(beyond_caches_bytes(setup.topology, cpus)));
  if (cpus.size() < 2) return add_missing_part(plan, setup, "loaded", "a load needs a second core");
  options.note_if_cached(setup, {cpus.front()});
  std::vector<MemoryLoad> loads;
  for (const std::optional<std::size_t> reads : {std::optional<std::size_t>(), {4}, {2}, {1}}) {
    for (const std::size_t pause : {4096U, 1024U, 512U, 256U, 128U, 64U, 32U, 0U})
      loads.push_back({pause, reads});
  }
  std::ranges::move(plan_loaded_chases(chain, cpus, loads), std::back_inserter(plan.points));
}

/// Pairs grow with the square, so a large machine is sampled evenly unless the user has chosen.
CpuList cpus_to_pair(const BenchSetup& setup) {
  constexpr std::size_t most = 32;
  if (!setup.given_cpus.empty()) return setup.cpus;
  CpuList all = setup.topology.in_compact_order(CpuSet(setup.cpus));
  if (all.size() <= most) return all;
  CpuList some;
  for (std::size_t i = 0; i < most; ++i)
    some.push_back(all[i / 2 * 2 * all.size() / most + i % 2]);  // Neighbours may be siblings.
  setup.messages.note(
      text("core to core uses {} of the {} CPUs; -c chooses others, or all", most, all.size()));
  return some;
}

void measure_round_trips(CorePairPoint& point, const Sampling& sampling) {
  struct alignas(256) LoneCounter {
    std::atomic<std::uint64_t> value = 0;
  } counter;
  Team team(point.cpus);
  std::uint64_t expected = 0;
  const auto run = [&](std::size_t trips, const Team::Job& afterwards) {
    const std::uint64_t start = std::exchange(expected, expected + 2 * trips);
    return team.time([&](std::size_t member) { take_turns(counter.value, start + member, trips); },
                     afterwards);
  };
  const Samples samples = take_samples({run, 2, team.thread_ids()}, sampling);
  point.record(samples, counter.value == expected);
  point.latency_s = samples.time_per(2);
  point.latency_cycles = samples.cycles_per(2);
}

void add_core_pairs(BenchPlan& plan, const BenchSetup& setup) {
  const std::vector<CpuPlace> places = places_of(setup.topology, cpus_to_pair(setup));
  if (places.size() < 2) return add_missing_part(plan, setup, "core-to-core", "a pair needs a second CPU");
  const auto measure = [has_many = places.size() > 8, &setup](CorePairPoint& point, Sampling sampling) {
    if (has_many && !setup.has_given_duration) sampling.total_seconds = 0.01;
    measure_round_trips(point, sampling);
  };
  for (auto a = places.begin(); a != places.end(); ++a) {
    for (auto b = a + 1; b != places.end(); ++b) {
      const CorePairPoint point{{"core-to-core", {a->cpu, b->cpu}}, name_of(relation_of(*a, *b))};
      plan.points.push_back(plan_point(text("CPU {} and CPU {}", a->cpu, b->cpu), point, measure));
    }
  }
}

BenchPlan plan_latency(const LatencyOptions& options, const BenchSetup& setup) {
  const auto sizes = options.sizes(2048, beyond_caches_bytes(setup.topology, {setup.cpus.front()}));
  (void)options.placements(setup.topology, setup.cpus);  // A bad one is an error in any part.
  BenchPlan plan;
  for (const std::string& part : given_or_all(options.parts, {"size", "load", "cores"})) {
    if (part == "size") add_chain_sizes(plan, options, setup, sizes);
    if (part == "load") add_loads(plan, options, setup);
    if (part == "cores") add_core_pairs(plan, setup);
  }
  return plan;
}

SizeCurves latency_curves(const std::vector<LatencyPoint>& points, const std::vector<CacheLevel>& levels) {
  SizeCurves curves(
      {.title = "Latency of a load against size", .y = {"Latency", "ns", Axis::Kind::logarithmic}}, 1e-9,
      levels);
  for (const LatencyPoint& point : points)
    curves.add("chase", point.size_bytes, point.level, point.usable(point.latency_s));
  return curves;
}

void add_latency_by_size(Report& report, const std::vector<LatencyPoint>& points,
                         const std::vector<CacheLevel>& levels) {
  if (points.empty()) return;
  Table table{{"Latency by size"}, {"Size (Byte)", "Level", "Cycles"}};
  add_summary_titles(table, "Latency [ns]");
  for (const LatencyPoint& point : points) {
    table.rows.push_back(
        {point.size_bytes, point.level, Cell::fixed(median_of(point.usable(point.latency_cycles)), 1)});
    add_summary_cells(table.rows.back(), point.usable(point.latency_s), 1e-9, 2);
  }
  report.blocks.emplace_back(table);
  latency_curves(points, levels).add_plateaus(report, "latency_s");
  add_latency_curve(report, points, levels);
}

void add_load_table(Report& report, const char* name, const std::vector<LatencyPoint>& points) {
  const bool has_writes = !points.empty() && points.front().reads_per_write;
  Table table{{name}, {"Pause [idle turns]", "Load [GB/s]"}};
  if (has_writes) table.columns.insert(table.columns.begin(), "Reads for each write");
  add_summary_titles(table, "Latency [ns]");
  for (const LatencyPoint& point : points) {
    if (!point.load_bytes_per_s) continue;
    std::vector<Cell>& row = table.rows.emplace_back();
    if (has_writes) row.emplace_back(point.reads_per_write);
    row.insert(row.end(), {point.pause ? std::to_string(*point.pause) : "idle",
                           Cell::fixed(point.load_bytes_per_s->median / 1e9, 2)});
    add_summary_cells(row, point.usable(point.latency_s), 1e-9, 1);
  }
  if (!table.rows.empty()) report.blocks.insert(report.blocks.end(), {Lines{{""}}, table});
}

void add_latency_under_load(Report& report, std::vector<LatencyPoint> points,
                            const std::vector<LatencyPoint>& mixed) {
  add_load_table(report, "Latency under load", points);
  add_load_table(report, "Latency under reads and writes", mixed);
  points.insert(points.end(), mixed.begin(), mixed.end());
  add_loaded_latency_curves(report, points);
}

void add_core_to_core(Report& report, const std::vector<CorePairPoint>& points) {
  Table table{{"Core to core"}, {"CPU", "Other CPU", "Relation"}};
  add_summary_titles(table, "Latency [ns]");
  FigureMatrix matrix("ns", 1e-9);
  for (const CorePairPoint& point : points) {
    if (point.cpus.size() != 2) continue;
    const std::optional<Summary> latency = point.usable(point.latency_s);
    table.rows.push_back({point.cpus[0], point.cpus[1], point.relation});
    add_summary_cells(table.rows.back(), latency, 1e-9, 1);
    matrix.add(point.cpus[0], point.cpus[0], std::nullopt);  // So that rows and columns have the same order.
    matrix.add(point.cpus[0], point.cpus[1], latency);
    matrix.add(point.cpus[1], point.cpus[0], latency);
  }
  if (table.rows.size() > 28) table.style = Table::Style::csv_only;  // The matrix says the same in less room.
  if (!table.rows.empty()) report.blocks.insert(report.blocks.end(), {Lines{{""}}, table});
  if (matrix.empty()) return;
  add_figure(report, matrix.map("Latency from core to core, one way", "CPU", "CPU", 0),
             text("A cache line takes {} from one CPU to another.", matrix.range(false)),
             matrix.spread_sentence());
}

void view_latency(const Value& document, Report& report) {
  add_latency_by_size(report, points_in<LatencyPoint>(document, "chase"), cache_levels_in(document));
  add_latency_under_load(report, points_in<LatencyPoint>(document, "loaded"),
                         points_in<LatencyPoint>(document, "mixed"));
  add_core_to_core(report, points_in<CorePairPoint>(document, "core-to-core"));
  Fields missing{"Notes"};
  for (const AnyPoint& point : points_in<AnyPoint>(document)) {
    if (point.is_missing()) missing.rows.emplace_back("n/a for " + point.name, point.reason);
  }
  if (!missing.rows.empty()) report.blocks.emplace_back(missing);
}

}  // namespace

PlannedPoint plan_chase(std::string label, const ChasePlan& chain, const std::string& level) {
  LatencyPoint point = chain_point("chase", {chain.cpu}, chain);
  point.level = level;
  PlannedPoint planned =
      plan_point(std::move(label), point, [chain](LatencyPoint& measured, const Sampling& sampling) {
        record_chase(measured, Chase(chain, {}).measure(sampling));
      });
  planned.prepare = [chain] { check_fits(chain.size_bytes, chain.placement); };
  return planned;
}

std::vector<PlannedPoint> plan_loaded_chases(const ChasePlan& chain, const CpuList& cpus,
                                             const std::vector<MemoryLoad>& loads) {
  // Linking a long chain takes seconds, so all points share one. The last frees it.
  const auto chase = std::make_shared<std::optional<Chase>>();
  std::vector<PlannedPoint> points;
  const auto add = [&](const std::string& label, std::optional<MemoryLoad> load) {
    LatencyPoint planned = chain_point(load && load->reads_per_write ? "mixed" : "loaded", cpus, chain);
    if (load) std::tie(planned.pause, planned.reads_per_write) = std::tie(load->pause, load->reads_per_write);
    const bool is_last = points.size() == loads.size();
    points.push_back(plan_point(label, planned, [=](LatencyPoint& point, const Sampling& sampling) {
      if (!*chase) chase->emplace(chain, CpuList(point.cpus.begin() + 1, point.cpus.end()));
      record_chase(point, (*chase)->measure(sampling, load));
      if (is_last) chase->reset();
    }));
  };
  add("no load", std::nullopt);
  points.front().prepare = [chain] { check_fits(2 * chain.size_bytes, chain.placement); };
  for (const MemoryLoad& load : loads)
    add(text("{} with pauses of {}", load.reads_per_write ? mix_name(load.reads_per_write) : "a load",
             load.pause),
        load);
  return points;
}

void add_loaded_latency_curves(Report& report, const std::vector<LatencyPoint>& points) {
  LinePlot plot{"Latency of memory under load", {"Moved by the other cores", "GB/s"}, {"Latency", "ns"}};
  for (const LatencyPoint& point : points) {
    const std::optional<Summary> latency = point.usable(point.latency_s);
    if (!point.load_bytes_per_s || !latency) continue;
    const std::string name = mix_name(point.reads_per_write);
    if (plot.series.empty() || plot.series.back().name != name) plot.series.push_back({name});
    plot.series.back().points.push_back(plot_point(point.load_bytes_per_s->median / 1e9, *latency, 1e-9));
  }
  if (plot.series.empty()) return;
  const std::vector<LinePlot::Point>& reads = plot.series.front().points;
  std::string finding = text("A load takes {} while the other cores read {}, and {} while they read {}.",
                             amount_text(*reads.front().y, 1, "ns"), amount_text(reads.front().x, 1, "GB/s"),
                             amount_text(*reads.back().y, 1, "ns"), amount_text(reads.back().x, 1, "GB/s"));
  if (const LinePlot::Series& last = plot.series.back(); plot.series.size() > 1) {
    finding +=
        text(" At {}, it takes {} while they move {}.", last.name,
             amount_text(*last.points.back().y, 1, "ns"), amount_text(last.points.back().x, 1, "GB/s"));
  }
  add_figure(report, plot, finding, band_caption);
}

void add_latency_curve(Report& report, const std::vector<LatencyPoint>& points,
                       const std::vector<CacheLevel>& levels) {
  latency_curves(points, levels)
      .add_plot(
          report,
          "Each load waits for the one before it, so the curve rises wherever the chain outgrows a cache.");
}

extern const ExperimentDefinition latency_experiment{
    .name = "latency",
    .summary = "latency against size, under load, and from core to core",
    .synopsis = "latency [--part PART]... [-c EXPR] [OPTION...]",
    .examples = R"(Examples:
  bench latency -o latency.svg                     all three, as plots
  bench latency --part size --placement membind:1  up to remote memory
  bench latency --part cores -c S0                 between a socket's CPUs
)",
    .defaults = {.cpus_help =
                     "the first chases pointers, and the others make the load (default: all allowed CPUs)",
                 .sampling = {.samples = 9, .total_seconds = 0.06}},
    .plan = with_options(declare_latency, plan_latency),
    .view = view_latency};

}  // namespace numawise
