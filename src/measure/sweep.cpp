#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/experiment.hpp"
#include "measure/size_curves.hpp"
#include "measure/stream_point.hpp"

namespace numawise {
namespace {

void declare_sweep(CommandLine& line, SizeRangeOptions& options) {
  declare_stream_options(line, options, {"--test"});
  declare_size_range(line, options);
  declare_stream_options(line, options, {"--placement", "--stores", "--plain", "--mode", "--huge-pages"});
}

BenchPlan plan_sweep(const SizeRangeOptions& options, const BenchSetup& setup) {
  const std::vector<CacheLevel> levels = cache_levels(setup.topology, setup.cpus);
  const std::vector<std::uint64_t> sizes =
      options.sizes(2048 * setup.cpus.size(), beyond_caches_bytes(setup.topology, setup.cpus));
  BenchPlan plan{.head = cache_levels_head(levels)};
  for (const CompiledKernel& kernel : options.kernels()) {
    for (const StreamSeries& series :
         options.series(kernel, options.placements(setup.topology, setup.cpus))) {
      std::uint64_t previous = 0;
      for (const std::uint64_t size : sizes) {
        const StreamPlan stream = options.plan(kernel, setup.topology, setup.cpus, series, size);
        const std::uint64_t rounded = stream.size_bytes();
        if (std::exchange(previous, rounded) == rounded) continue;
        StreamPoint point;
        point.series = series.name;
        point.level = level_holding(levels, rounded);
        plan.points.push_back(plan_stream_point(text("{} on {}", series.name, size_text(rounded)), stream,
                                                setup.topology, point));
      }
    }
  }
  return plan;
}

SizeCurves bandwidth_curves(const std::vector<StreamPoint>& points, const std::vector<CacheLevel>& levels) {
  const std::size_t threads = points.empty() ? 0 : points.front().cpus.size();
  SizeCurves curves({.title = text("Bandwidth of {} against size", count_of(threads, "thread")),
                     .y = {"Bandwidth", "GB/s"}},
                    1e9, levels);
  for (const StreamPoint& point : points)
    curves.add(point.curve_name(), point.size_bytes, point.level, point.usable(point.bytes_per_s));
  return curves;
}

void view_sweep(const Value& document, Report& report) {
  const auto points = points_in<StreamPoint>(document);
  Table table{{"Sweep"}, {"Series", "Size (Byte)", "Level", "Variant"}};
  add_summary_titles(table, "GB/s");
  for (const StreamPoint& point : points) {
    table.rows.push_back({point.series, point.size_bytes, point.level, point.variant});
    add_summary_cells(table.rows.back(), point.usable(point.bytes_per_s), 1e9, 2);
  }
  report.blocks.emplace_back(table);
  const std::vector<CacheLevel> levels = cache_levels_in(document);
  bandwidth_curves(points, levels).add_plateaus(report, "bytes_per_s");
  add_bandwidth_curves(report, points, levels);
}

}  // namespace

void add_bandwidth_curves(Report& report, const std::vector<StreamPoint>& points,
                          const std::vector<CacheLevel>& levels) {
  bandwidth_curves(points, levels).add_plot(report, "The curve falls wherever the arrays outgrow a cache.");
}

extern const ExperimentDefinition sweep_experiment{
    .name = "sweep",
    .summary = "bandwidth against size, through all cache levels",
    .synopsis = "sweep [-t KERNEL]... [-c EXPR] [OPTION...]",
    .examples = R"(Examples:
  bench sweep -o sweep.svg                 one core, as a plot
  bench sweep -t load -t copy              two kernels side by side
  bench sweep -c S0 --mode throughput --mode shared
                                           what a barrier costs short loops
)",
    .defaults = {.cpus_help = "one thread on each entry (default: one CPU)",
                 .cpus = "N:0",
                 .offers_oversubscribe = true,
                 .sampling = {.samples = 9, .total_seconds = 0.12}},
    .plan = with_options(declare_sweep, plan_sweep),
    .view = view_sweep};

}  // namespace numawise
