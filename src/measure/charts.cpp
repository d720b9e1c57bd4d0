#include "measure/charts.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "counters/view.hpp"

namespace numawise {

std::string amount_text(double value, double divisor, const char* unit) {
  const double shown = value / divisor;
  return Cell::in_unit(value, divisor, unit, shown < 10 ? 2 : shown < 100 ? 1 : 0).shown;
}

void add_to_summary(Report& report, const std::string& sentence) {
  report.summary += (report.summary.empty() ? "" : " ") + sentence;
}

void add_counter_tables(Report& report, const Point& point) {
  add_group_tables(report.blocks, point.groups, Columns(point.cpus));
}

void add_bar(BarChart& chart, const std::string& group_name, const std::string& series,
             const std::optional<Summary>& figure, double divisor) {
  if (!figure) return;
  auto group = std::ranges::find(chart.groups, group_name, &BarChart::Group::name);
  if (group == chart.groups.end()) group = chart.groups.insert(group, {group_name});
  group->bars.push_back(
      {series, figure->median / divisor, std::pair(figure->min / divisor, figure->max / divisor)});
}

std::string range_of_bars(const BarChart& chart) {
  std::vector<std::pair<double, std::string>> bars;
  for (const BarChart::Group& group : chart.groups) {
    for (const BarChart::Bar& bar : group.bars)
      bars.emplace_back(*bar.value, bar.series.empty() ? group.name : text("{}, {}", group.name, bar.series));
  }
  const auto said = [&](const auto& bar) {
    return text("{} ({})", amount_text(bar.first, 1, chart.unit.c_str()), bar.second);
  };
  if (bars.size() == 1) return said(bars.front());
  return text("from {} to {}", said(std::ranges::min(bars)), said(std::ranges::max(bars)));
}

void add_chart(std::vector<Block>& blocks, const BarChart& chart, const std::string& meaning) {
  if (chart.groups.empty()) return;
  blocks.emplace_back(chart);
  blocks.emplace_back(Paragraph{text("{}Measured: {}. {}", meaning.empty() ? "" : meaning + " ",
                                     range_of_bars(chart), whiskers_caption)});
}

void add_figure(Report& report, Block plot, const std::string& finding, const std::string& explanation) {
  report.blocks.push_back(std::move(plot));
  report.blocks.emplace_back(Paragraph{text("{} {}", finding, explanation)});
  add_to_summary(report, finding);
}

void add_to_curve(LinePlot& plot, const std::string& series_name, std::uint64_t x,
                  const std::optional<Summary>& figure, double divisor) {
  if (!figure || x == 0) return;
  auto series = std::ranges::find(plot.series, series_name, &LinePlot::Series::name);
  if (series == plot.series.end()) series = plot.series.insert(series, {series_name});
  const LinePlot::Point point = plot_point(static_cast<double>(x), *figure, divisor);
  series->points.insert(std::ranges::upper_bound(series->points, point.x, {}, &LinePlot::Point::x), point);
}

void FigureMatrix::add(std::optional<int> row, std::optional<int> column,
                       const std::optional<Summary>& figure) {
  if (!row || !column) return;
  if (std::ranges::count(rows_, *row) == 0) rows_.push_back(*row);
  if (std::ranges::count(columns_, *column) == 0) columns_.push_back(*column);
  if (figure) cells_[{*row, *column}] = *figure;
}

HeatMap FigureMatrix::map(const std::string& title, const char* row_label, const char* column_label,
                          int decimals) const {
  HeatMap heat{title, unit_, {row_label}, {column_label}, {}, decimals};
  for (const int column : columns_) heat.columns.names.push_back(std::to_string(column));
  for (const int row : rows_) {
    heat.rows.names.push_back(std::to_string(row));
    std::vector<std::optional<double>>& values = heat.values.emplace_back();
    for (const int column : columns_) {
      const auto cell = cells_.find({row, column});
      values.push_back(cell == cells_.end() ? std::nullopt : std::optional(cell->second.median / divisor_));
    }
  }
  return heat;
}

std::string FigureMatrix::range(bool on_diagonal) const {
  std::vector<double> medians;
  for (const auto& [ends, figure] : cells_) {
    if ((ends.first == ends.second) == on_diagonal) medians.push_back(figure.median);
  }
  if (medians.empty()) return "";
  const std::string low = amount_text(std::ranges::min(medians), divisor_, unit_);
  const std::string high = amount_text(std::ranges::max(medians), divisor_, unit_);
  return low == high ? low : text("{} to {}", low.substr(0, low.find(' ')), high);
}

std::string FigureMatrix::spread_sentence() const {
  double widest = 0;
  for (const auto& [ends, figure] : cells_)
    widest = std::max(widest, (figure.p75 - figure.p25) / figure.median);
  return text("Cells are medians; the middle half of a cell's samples spans at most {} of it.",
              Cell::percent(widest).shown);
}

ComparisonChart::ComparisonChart(const std::string& title, const std::vector<std::string>& titles,
                                 std::string unit, int decimals)
    : table_{{title}, {titles.at(0), titles.at(1), "CPUs"}},
      chart_{title, std::move(unit), {}, decimals},
      missing_{title + " Notes"} {
  add_summary_titles(table_, titles.at(2));
}

void ComparisonChart::add(const std::string& its_case, const std::string& condition, const Point& point,
                          const std::optional<Summary>& figure, const std::string& what_is_missing) {
  if (point.is_missing()) {
    const std::string label = "n/a for " + what_is_missing;
    if (std::ranges::count(missing_.rows, label, &std::pair<std::string, Cell>::first) == 0)
      missing_.rows.emplace_back(label, point.reason);
    return;
  }
  table_.rows.push_back({its_case, condition, CpuSet(point.cpus).to_list()});
  add_summary_cells(table_.rows.back(), point.usable(figure), 1, chart_.decimals);
  add_bar(chart_, its_case, condition, point.usable(figure));
}

void ComparisonChart::add_to(Report& report, const std::string& meaning, bool with_tables) const {
  if (with_tables && (!table_.rows.empty() || !missing_.rows.empty())) {
    if (!report.blocks.empty()) report.blocks.emplace_back(Lines{{""}});
    if (!table_.rows.empty()) report.blocks.emplace_back(table_);
    if (!missing_.rows.empty()) report.blocks.emplace_back(missing_);
    // So that an SVG can still be written.
    if (chart_.groups.empty())
      report.blocks.insert(report.blocks.end(), {chart_, Paragraph{"Nothing could be measured."}});
  }
  if (chart_.groups.empty()) return;
  add_figure(report, chart_, text("{}: {}.", chart_.title, range_of_bars(chart_)),
             text("{} {}", meaning, whiskers_caption));
}

}  // namespace numawise
