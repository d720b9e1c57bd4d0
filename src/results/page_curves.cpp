#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "measure/curve_analysis.hpp"
#include "report/summary_cells.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

constexpr const char* band_sentence = "Points are medians, and the band spans all samples.";

/// Results without both numbers are left out.
void add_points(LinePlot& plot, const Page::Results& results, const char* x_key, const char* y_key,
                double divisor) {
  for (const Value* result : results) {
    const std::optional<Summary> figure = figure_in(*result, y_key);
    const std::optional<std::uint64_t> x = (*result)[x_key].count();
    if (!figure || !(x > 0U)) continue;
    const std::string name = (*result)["series"].string().value_or(
        (*result)["variant"].string().value_or((*result)["name"].shown()));
    auto series = std::ranges::find(plot.series, name, &LinePlot::Series::name);
    if (series == plot.series.end()) series = plot.series.insert(series, {name});
    series->points.push_back(plot_point(static_cast<double>(*x), *figure, divisor));
  }
  for (LinePlot::Series& series : plot.series)
    std::ranges::stable_sort(series.points, {}, &LinePlot::Point::x);
}

/// Without a topology, each level ends at the largest size that the results put in it.
std::vector<CacheLevel> levels_behind(const Page& page, const Page::Results& results) {
  if (page.topology) return cache_levels(*page.topology, (*results.front())["cpus"].ids());
  std::map<std::string, std::uint64_t> largest;
  for (const Value* result : results) {
    std::uint64_t& size = largest[(*result)["level"].shown()];
    size = std::max(size, (*result)["size_bytes"].count().value_or(0));
  }
  largest.erase(memory_level);
  std::vector<CacheLevel> levels;
  for (const auto& [name, size] : largest) levels.push_back({name, size});
  return levels;
}

std::string saturation_sentence(LinePlot& plot) {
  std::vector<std::string> sentences;
  for (const LinePlot::Series& series : plot.series) {
    const std::vector<CurvePoint> curve = curve_of(series);
    const std::optional<CurvePoint> knee = find_saturation(curve);
    if (knee && plot.marks.empty()) plot.marks.push_back({static_cast<double>(knee->x), "saturation"});
    sentences.push_back(knee ? text("{} saturates with {} at {}, so further ones gain little.", series.name,
                                    count_of(knee->x, "thread"), amount_text(knee->y, 1, "GB/s"))
                             : text("{} has not levelled off with {}, which reach {}.", series.name,
                                    count_of(curve.back().x, "thread"),
                                    amount_text(curve.back().y, 1, "GB/s")));
  }
  return join(sentences, " ");
}

}  // namespace

void add_size_curves(Page& page, const std::string& part) {
  const Page::Results results = page.take(part);
  const bool is_latency = part == "chase";
  LinePlot plot{.x = {"Size", "", Axis::Kind::sizes},
                .y = is_latency ? Axis{"Latency", "ns", Axis::Kind::logarithmic} : Axis{"Bandwidth", "GB/s"}};
  add_points(plot, results, "size_bytes", is_latency ? "latency_s" : "bytes_per_s", is_latency ? 1e-9 : 1e9);
  if (plot.series.empty()) return;
  plot.title = is_latency ? "Latency of a load against size"
                          : text("Bandwidth of {} against size",
                                 count_of((*results.front())["cpus"].items().size(), "thread"));
  const std::vector<CacheLevel> levels = levels_behind(page, results);
  for (const CacheLevel& level : page.topology ? levels : std::vector<CacheLevel>())
    plot.marks.push_back({static_cast<double>(level.capacity_bytes), level.name});
  std::vector<std::string> heights;
  for (const Plateau& plateau : find_plateaus(curve_of(plot.series.front()), levels)) {
    if (!plateau.height.value) continue;
    heights.push_back(
        text("{} in {}", amount_text(*plateau.height.value, 1, plot.y.unit.c_str()), plateau.level));
    plot.spans.push_back(
        {static_cast<double>(plateau.from_bytes), static_cast<double>(plateau.to_bytes), plateau.level});
  }
  const std::string what =
      is_latency
          ? "Each load waits for the one before it, so the curve rises wherever the chain outgrows a cache."
          : "The curve falls wherever the arrays outgrow a cache.";
  page.blocks.emplace_back(Heading{is_latency ? "Latency against size" : "Bandwidth against size"});
  page.add(plot,
           text("{} {} {}", what,
                heights.empty() ? "It has no flat stretch."
                                : text("{} levels off at {}.", is_latency ? "It" : plot.series.front().name,
                                       join(heights, ", ")),
                band_sentence));
}

void add_scaling_curves(Page& page) {
  std::map<std::string, Page::Results> by_level;
  for (const Value* result : page.take("scale")) by_level[(*result)["level"].shown()].push_back(result);
  if (!by_level.empty()) page.blocks.emplace_back(Heading{"Saturation"});
  for (const auto& [level, results] : by_level) {
    LinePlot plot{text("Bandwidth against threads: {}{}", level,
                       page.topology && page.topology->nodes.size() > 1 ? ", one NUMA node" : ""),
                  {"Threads", "", Axis::Kind::counts},
                  {"Bandwidth", "GB/s"}};
    add_points(plot, results, "threads", "bytes_per_s", 1e9);
    const std::string sentences = saturation_sentence(plot);
    page.add(plot, text("{} {}", sentences, band_sentence));
  }
}

void add_loaded_latency(Page& page) {
  LinePlot::Series series{"chase"};
  for (const Value* result : page.take("loaded")) {
    const std::optional<Summary> load = summary_from((*result)["bytes_per_s"]);
    const std::optional<Summary> latency = figure_in(*result, "latency_s");
    if (load && latency) series.points.push_back(plot_point(load->median / 1e9, *latency, 1e-9));
  }
  if (series.points.empty()) return;
  const LinePlot::Point first = series.points.front();
  const LinePlot::Point last = series.points.back();
  page.blocks.emplace_back(Heading{"Latency under load"});
  page.add(
      LinePlot{
          "Latency of memory under load", {"Read by the other cores", "GB/s"}, {"Latency", "ns"}, {series}},
      text("A load takes {} while the other cores read {}, and {} while they read {}. {}",
           amount_text(*first.y, 1, "ns"), amount_text(first.x, 1, "GB/s"), amount_text(*last.y, 1, "ns"),
           amount_text(last.x, 1, "GB/s"), band_sentence));
}

}  // namespace numawise
