#include "bench/comparison.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace numawise {

Comparison::Comparison(const std::string& title, const std::vector<std::string>& titles, std::string unit,
                       int decimals)
    : table_{{title}, {titles.at(0), titles.at(1), "CPUs"}},
      chart_{title, std::move(unit), {}, decimals},
      missing_{title + " Notes"} {
  add_summary_titles(table_, titles.at(2));
}

void Comparison::add(const std::string& its_case, const std::string& condition, const CpuList& cpus,
                     const Summary& figure) {
  table_.rows.push_back({its_case, condition, CpuSet(cpus).to_list()});
  add_summary_cells(table_.rows.back(), figure, 1, chart_.decimals);
  auto group = std::ranges::find(chart_.groups, its_case, &BarChart::Group::name);
  if (group == chart_.groups.end()) group = chart_.groups.insert(group, {its_case});
  group->bars.push_back({condition, figure.median, std::pair(figure.min, figure.max)});
}

void Comparison::add_missing(const std::string& what, const std::string& why) {
  const std::string label = "n/a for " + what;
  if (std::ranges::count(missing_.rows, label, &std::pair<std::string, Cell>::first) == 0)
    missing_.rows.emplace_back(label, why);
}

void Comparison::present(Report& report) const {
  if (table_.rows.empty() && missing_.rows.empty()) return;
  if (!report.blocks.empty()) report.blocks.emplace_back(Lines{{""}});
  if (!table_.rows.empty()) report.blocks.emplace_back(table_);
  if (!missing_.rows.empty()) report.blocks.emplace_back(missing_);
  report.blocks.emplace_back(chart_);
}

}  // namespace numawise
