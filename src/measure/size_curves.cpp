#include "measure/size_curves.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/units.hpp"
#include "measure/charts.hpp"

namespace numawise {

std::vector<std::uint64_t> SizeRangeOptions::sizes(std::uint64_t smallest, std::uint64_t largest) const {
  largest = size_bytes.value_or(largest);
  return sizes_between(min_size_bytes.value_or(std::min(smallest, largest)), largest, points_per_doubling);
}

void declare_size_range(CommandLine& line, SizeRangeOptions& options) {
  line.value("--min-size", "SIZE", options.min_size_bytes, "the smallest size (default: 2kB for each thread)",
             parse_size_bytes);
  line.value("--size", "SIZE", options.size_bytes, "the largest size (default: well past the caches)",
             parse_size_bytes);
  line.value("--points", "N", options.points_per_doubling,
             "sizes from one power of two to the next (default: 2)", count_up_to("--points", 64));
}

Value::Object cache_levels_head(const std::vector<CacheLevel>& levels) {
  return {{"cache_levels", to_value(levels)}};
}

std::vector<CacheLevel> cache_levels_in(const Value& document) {
  return from_value<std::vector<CacheLevel>>(document["cache_levels"]);
}

SizeCurves::SizeCurves(LinePlot empty_plot, double unit, std::vector<CacheLevel> levels)
    : plot_(std::move(empty_plot)), unit_(unit), levels_(std::move(levels)) {
  plot_.x = {"Size", "", Axis::Kind::sizes};
  for (const CacheLevel& level : levels_)
    plot_.marks.push_back({static_cast<double>(level.capacity_bytes), level.name});
}

void SizeCurves::add(const std::string& series, std::uint64_t size_bytes, const std::string& level,
                     const std::optional<Summary>& figure) {
  add_to_curve(plot_, series, size_bytes, figure, unit_);
  if (level != memory_level) largest_in_level_[level] = std::max(largest_in_level_[level], size_bytes);
}

std::vector<Plateau> SizeCurves::plateaus_of(const LinePlot::Series& series) const {
  std::vector<CacheLevel> levels = levels_;
  if (levels.empty()) {
    for (const auto& [name, size_bytes] : largest_in_level_) levels.push_back({name, size_bytes});
  }
  return find_plateaus(curve_of(series), levels);
}

void SizeCurves::add_plateaus(Report& report, const std::string& json_key) const {
  if (plot_.series.empty()) return;
  Value::Array data;
  Table table{{"Plateaus"}, {"Series", "Plateau", plot_.y.unit, "Sizes"}};
  for (const LinePlot::Series& series : plot_.series) {
    for (const Plateau& plateau : plateaus_of(series)) {
      const std::optional<double> height = plateau.height.value;
      const auto if_found = [&](auto value) { return height ? Value(value) : Value(); };
      data.emplace_back(Value::Object{{"series", series.name},
                                      {"level", plateau.level},
                                      {json_key, if_found(height.value_or(0) * unit_)},
                                      {"from_bytes", if_found(plateau.from_bytes)},
                                      {"to_bytes", if_found(plateau.to_bytes)},
                                      {"reason", text_or_null(plateau.height.reason)}});
      table.rows.push_back({series.name, plateau.level, Cell::fixed(height, 2),
                            height
                                ? text("{} to {}", size_text(plateau.from_bytes), size_text(plateau.to_bytes))
                                : plateau.height.reason});
    }
  }
  report.data.emplace_back("plateaus", data);
  report.blocks.emplace_back(table);
}

void SizeCurves::add_plot(Report& report, const std::string& meaning) const {
  if (plot_.series.empty()) return;
  LinePlot plot = plot_;
  std::vector<std::string> heights;
  for (const Plateau& plateau : plateaus_of(plot.series.front())) {
    const std::optional<double> height = plateau.height.value;
    if (!height) continue;
    heights.push_back(text("{} in {}", amount_text(*height, 1, plot.y.unit.c_str()), plateau.level));
    if (plot.series.size() > 1) continue;
    plot.spans.push_back({static_cast<double>(plateau.from_bytes), static_cast<double>(plateau.to_bytes),
                          text("{} {}", plateau.level, Cell::fixed(height, *height < 100 ? 1 : 0).shown)});
  }
  const std::string finding =
      text("The {} of {} {}.", lower(plot.y.label), plot.series.front().name,
           heights.empty() ? "has no flat stretch" : "levels off at " + join(heights, ", "));
  add_figure(report, plot, finding, text("{} {}", meaning, band_caption));
}

}  // namespace numawise
