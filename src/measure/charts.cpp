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

ComparisonChart::ComparisonChart(const std::string& title, const std::vector<std::string>& titles,
                                 std::string unit, int decimals)
    : table_{{title}, {titles.at(0), titles.at(1), "CPUs"}},
      chart_{title, std::move(unit), {}, decimals},
      missing_{title + " Notes"} {
  add_summary_titles(table_, titles.at(2));
}

void ComparisonChart::add(const std::string& its_case, const std::string& condition, const Point& point,
                          const std::optional<Summary>& figure) {
  table_.rows.push_back({its_case, condition, CpuSet(point.cpus).to_list()});
  add_summary_cells(table_.rows.back(), point.usable(figure), 1, chart_.decimals);
  add_bar(chart_, its_case, condition, point.usable(figure));
}

void ComparisonChart::add_missing(const std::string& what, const std::string& why) {
  const std::string label = "n/a for " + what;
  if (std::ranges::count(missing_.rows, label, &std::pair<std::string, Cell>::first) == 0)
    missing_.rows.emplace_back(label, why);
}

void ComparisonChart::add_to(Report& report, const std::string& meaning) const {
  if (table_.rows.empty() && missing_.rows.empty()) return;
  if (!report.blocks.empty()) report.blocks.emplace_back(Lines{{""}});
  if (!table_.rows.empty()) report.blocks.emplace_back(table_);
  if (!missing_.rows.empty()) report.blocks.emplace_back(missing_);
  if (chart_.groups.empty()) return report.blocks.push_back(chart_);  // So that an SVG can still be written.
  add_chart(report.blocks, chart_, meaning);
  add_to_summary(report, text("{}: {}.", chart_.title, range_of_bars(chart_)));
}

}  // namespace numawise
