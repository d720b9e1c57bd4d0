#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/cpu_relations.hpp"
#include "measure/curve_analysis.hpp"
#include "measure/experiment.hpp"
#include "measure/stream_options.hpp"
#include "measure/stream_point.hpp"

namespace numawise {
namespace {

struct ScaleOptions : StreamOptions {
  std::vector<std::string> levels;
};

void declare_scale(CommandLine& line, ScaleOptions& options) {
  declare_stream_options(line, options, {"--test"});
  line.values("--level", "LEVEL", options.levels, "L1, L2, L3 or memory (default: each); may repeat")
      .excludes({"--size"});
  declare_stream_options(line, options,
                         {"--size", "--placement", "--stores", "--plain", "--mode", "--huge-pages"});
  line["--size"].help = "one total for any number of threads, in place of --level";
  line["--placement"].help =
      "for memory; repeat to compare (default: first-touch, and on several nodes also serial and interleave)";
}

/// With --size, that stands for the level.
std::vector<std::string> levels_to_scale(const ScaleOptions& options, const Topology& topology,
                                         const CpuList& cpus) {
  if (options.size_bytes) return {size_text(*options.size_bytes)};
  std::vector<std::string> valid;
  for (const CacheLevel& level : cache_levels(topology, cpus)) valid.push_back(level.name);
  valid.emplace_back(memory_level);
  std::vector<std::string> given;
  std::ranges::transform(options.levels, std::back_inserter(given), one_word_of("--level", valid));
  return given_or_all(given, valid);
}

std::vector<Placement> placements_to_scale(const ScaleOptions& options, const Topology& topology,
                                           const CpuList& cpus, const std::string& level) {
  std::vector<Placement> placements = options.placements(topology, cpus);
  if (!options.size_bytes && level != memory_level) return {placements.front()};  // A cache does not care.
  if (!options.placement_names.empty() || memory_near(topology, CpuSet(cpus)).size() < 2) return placements;
  for (const char* policy : {"serial", "interleave"})
    placements.push_back(parse_placement(policy, topology, CpuSet(cpus)));
  return placements;
}

/// Null if these threads have no size that belongs to the level.
std::optional<std::uint64_t> size_at(const std::string& level, const Topology& topology, const CpuList& cpus,
                                     const CpuList& all) {
  if (level == memory_level) return beyond_caches_bytes(topology, all);
  const std::vector<CacheLevel> levels = cache_levels(topology, cpus);
  const auto found = std::ranges::find(levels, level, &CacheLevel::name);
  return found == levels.end() ? std::nullopt
                               : size_inside(levels, static_cast<std::size_t>(found - levels.begin()));
}

BenchPlan plan_scale(const ScaleOptions& options, const BenchSetup& setup) {
  const Topology& topology = setup.topology;
  BenchPlan plan;
  const auto add_curve = [&](const std::string& level, const CompiledKernel& kernel, const CpuList& all,
                             const StreamSeries& series) {
    for (const std::size_t count : thread_counts(all.size(), 8)) {
      const CpuList cpus(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
      const auto size = options.size_bytes ? options.size_bytes : size_at(level, topology, cpus, all);
      if (!size) {
        return setup.messages.note(
            text("{} is left out from {} on, whose inner caches together hold nearly as much", level,
                 count_of(count, "thread")));
      }
      StreamPoint point;
      point.series = series.name;
      point.level = level;
      point.threads = count;
      plan.points.push_back(
          plan_stream_point(text("{}, {}, {}", level, series.name, count_of(count, "thread")),
                            options.plan(kernel, topology, cpus, series, size), topology, point));
    }
  };
  std::vector<BenchSetup::GivenCpus> orders = setup.given_cpus;
  if (orders.empty()) orders.push_back({"", one_per_core(topology, setup.cpus)});
  for (const std::string& level : levels_to_scale(options, topology, orders.front().cpus)) {
    for (const CompiledKernel& kernel : options.kernels()) {
      for (const auto& [expression, cpus] : orders) {
        const std::vector<Placement> placements = placements_to_scale(options, topology, cpus, level);
        for (const StreamSeries& series :
             options.series(kernel, placements, orders.size() > 1 ? expression : ""))
          add_curve(level, kernel, cpus, series);
      }
    }
  }
  if (plan.points.empty())
    throw Error("no size fits that cache and not the one inside it", "choose another level, or give --size");
  return plan;
}

/// A plot for each level, with the level for its title.
std::vector<LinePlot> plots_by_level(const std::vector<StreamPoint>& points) {
  std::vector<LinePlot> plots;
  for (const StreamPoint& point : points) {
    auto plot = std::ranges::find(plots, point.level, &LinePlot::title);
    if (plot == plots.end())
      plot = plots.insert(plot, {point.level, {"Threads", "", Axis::Kind::counts}, {"Bandwidth", "GB/s"}});
    add_to_curve(*plot, point.curve_name(), point.threads.value_or(0), point.usable(point.bytes_per_s), 1e9);
  }
  std::erase_if(plots, [](const LinePlot& plot) { return plot.series.empty(); });
  return plots;
}

void add_saturation(Report& report, const std::vector<StreamPoint>& points) {
  Table table{{"Saturation"}, {"Level", "Series", "Saturates at", "GB/s", "Remark"}};
  Value::Array data;
  for (const LinePlot& plot : plots_by_level(points)) {
    for (const LinePlot::Series& series : plot.series) {
      const std::vector<CurvePoint> curve = curve_of(series);
      const std::optional<CurvePoint> knee = find_saturation(curve);
      const std::string reason =
          knee ? "" : text("it does not level off within {}", count_of(curve.back().x, "thread"));
      const std::optional<std::uint64_t> threads = knee ? std::optional(knee->x) : std::nullopt;
      table.rows.push_back({plot.title, series.name, threads,
                            Cell::fixed(knee ? std::optional(knee->y) : std::nullopt, 2), reason});
      data.emplace_back(Value::Object{{"level", plot.title},
                                      {"series", series.name},
                                      {"threads", threads},
                                      {"bytes_per_s", knee ? Value(knee->y * 1e9) : Value()},
                                      {"reason", text_or_null(reason)}});
    }
  }
  report.data.emplace_back("saturation", data);
  report.blocks.emplace_back(table);
}

void view_scale(const Value& document, Report& report) {
  const auto points = points_in<StreamPoint>(document);
  Table table{{"Scale"}, {"Level", "Series", "Threads", "Size (Byte)", "Variant"}};
  add_summary_titles(table, "GB/s");
  for (const StreamPoint& point : points) {
    table.rows.push_back({point.level, point.series, point.threads, point.size_bytes, point.variant});
    add_summary_cells(table.rows.back(), point.usable(point.bytes_per_s), 1e9, 2);
  }
  report.blocks.emplace_back(table);
  add_saturation(report, points);
  add_scaling_curves(report, points);
}

}  // namespace

void add_scaling_curves(Report& report, const std::vector<StreamPoint>& points,
                        const std::string& title_suffix) {
  for (LinePlot& plot : plots_by_level(points)) {
    std::vector<std::string> sentences;
    for (const LinePlot::Series& series : plot.series) {
      const std::vector<CurvePoint> curve = curve_of(series);
      const std::optional<CurvePoint> knee = find_saturation(curve);
      if (knee && plot.marks.empty())
        plot.marks.push_back({static_cast<double>(knee->x), series.name + " saturates"});
      const CurvePoint said = knee.value_or(curve.back());
      sentences.push_back(text("{} {} with {} at {}.", series.name,
                               knee ? "saturates" : "is not yet saturated", count_of(said.x, "thread"),
                               amount_text(said.y, 1, "GB/s")));
    }
    add_to_summary(report, text("In {}, {}", plot.title, sentences.front()));
    plot.title = text("Bandwidth against threads: {}{}", plot.title, title_suffix);
    report.blocks.insert(report.blocks.end(),
                         {plot, Paragraph{text("{} {}", join(sentences, " "), band_caption)}});
  }
}

extern const ExperimentDefinition scale_experiment{
    .name = "scale",
    .summary = "bandwidth against cores, and where it saturates",
    .synopsis = "scale [-t KERNEL]... [-c EXPR]... [OPTION...]",
    .examples = R"(Examples:
  bench scale -c M0 -o scale.svg             one NUMA node, all levels
  bench scale --level memory -c N -c M:scatter
                                             filling nodes against spreading
)",
    .defaults = {.cpus_help =
                     "threads are added in this order (default: one on each core); repeat to compare",
                 .repeats_cpus = true,
                 .offers_oversubscribe = true,
                 .sampling = {.samples = 9, .total_seconds = 0.12}},
    .plan = with_options(declare_scale, plan_scale),
    .view = view_scale};

}  // namespace numawise
