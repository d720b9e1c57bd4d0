#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/compare.hpp"

namespace numawise {
namespace {

std::string some_hosts(const Fleet::Group& group) {
  constexpr std::size_t most = 3;
  std::vector<std::string> hosts;
  for (std::size_t i = 0; i < std::min(most, group.members.size()); ++i)
    hosts.push_back(group.members[i].host);
  return join(hosts, " ") + (group.members.size() > most ? " ..." : "");
}

Value fleet_group_value(const Fleet::Group& group, Table& spreads) {
  Value::Array members;
  for (const Fleet::Member& member : group.members)
    members.emplace_back(Value::Object{{"host", member.host}, {"file", member.file}});
  Value::Array figures;
  for (std::size_t i = 0; i < group.figures.size(); ++i) {
    const Fleet::Figure& figure = group.figures[i];
    const Summary spread = group.spread_of(i);
    Value::Object variants;
    for (const auto& [name, count] : figure.variants) variants.emplace_back(name, count);
    figures.emplace_back(Value::Object{
        {"label", figure.label}, {figure.measure->key, to_value(spread)}, {"variants", variants}});
    std::vector<Cell>& row =
        spreads.rows.emplace_back(std::vector<Cell>{group.fingerprint, figure.label, figure.measure->unit});
    for (const double value : {spread.min, spread.p05, spread.median, spread.p95, spread.max})
      row.push_back(Cell::fixed(value / figure.measure->divisor, 2));
    row.emplace_back(figure.variants.size() > 1 ? text("{} variants", figure.variants.size()) : "");
  }
  return Value::Object{
      {"fingerprint", group.fingerprint}, {"cpu", group.cpu_name}, {"experiment", group.experiment},
      {"cpu_list", group.cpus},           {"members", members},    {"figures", figures}};
}

Value add_outlier(const Fleet::Outlier& outlier, Table& table) {
  const Fleet::Member& member = *outlier.member;
  Value::Object data{{"host", member.host},
                     {"file", member.file},
                     {"fingerprint", outlier.group->fingerprint},
                     {"failed_checks", member.failed_checks},
                     {"was_busy", member.was_busy},
                     {"figures", outlier.figures}};
  std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{table.rows.size() + 1, member.host});
  if (outlier.figure != nullptr) {
    const Measure& measure = *outlier.figure->measure;
    data.insert(data.end(), {{"label", outlier.figure->label},
                             {"measure", measure.key},
                             {"value", outlier.value},
                             {"median", outlier.median},
                             {"shortfall", outlier.shortfall},
                             {"variants_differ", outlier.figure->variants.size() > 1}});
    row.insert(
        row.end(),
        {outlier.figure->label + (outlier.figure->variants.size() > 1 ? " (variants differ)" : ""),
         Cell::fixed(outlier.value / measure.divisor, 2), Cell::fixed(outlier.median / measure.divisor, 2),
         measure.unit, Cell::percent(outlier.shortfall)});
  }
  row.resize(7);
  if (member.was_busy && outlier.figure != nullptr) row[2] = row[2].shown + " (busy machine)";
  if (member.failed_checks > 0)
    row[2] = text("WRONG RESULT in {}{}{}", count_of(member.failed_checks, "run"),
                  row[2].shown.empty() ? "" : "; ", row[2].shown);
  row.insert(row.end(), {outlier.figures, member.file});
  return data;
}

}  // namespace

Report fleet_report(const Fleet& fleet, double tolerance) {
  Table groups{{"Groups"}, {"Fingerprint", "Runs", "Command", "CPUs", "CPU", "Hosts"}};
  Table spreads{{"Spread in each group"},
                {"Fingerprint", "Figure", "Unit", "Min", "5%", "Median", "95%", "Max", "Remark"},
                {},
                Table::Style::csv_only};
  Value::Array group_data;
  std::size_t judged = 0;
  std::size_t unjudged = 0;
  for (const Fleet::Group* group : fleet.groups()) {
    groups.rows.push_back({group->fingerprint, group->members.size(), "bench " + group->experiment,
                           group->cpus, group->cpu_name, some_hosts(*group)});
    group_data.push_back(fleet_group_value(*group, spreads));
    (group->can_have_outliers() ? judged : unjudged) += group->members.size();
  }
  Table ranking{{"Outliers"},
                {"Rank", "Host", "Worst figure", "Value", "Median", "Unit", "Slower by", "Figures", "File"}};
  Value::Array outlier_data;
  for (const Fleet::Outlier& outlier : fleet.outliers(tolerance))
    outlier_data.push_back(add_outlier(outlier, ranking));

  Report report{
      "fleet", {{"groups", group_data}, {"outliers", outlier_data}, {"unjudged", unjudged}}, {groups}};
  report.blocks.emplace_back(Paragraph{
      "Identical machines share a fingerprint, so a node that has lost memory or CPUs is in a "
      "group of its own." +
      (unjudged > 0
           ? text(" A group needs {} runs of one measurement to have outliers, which leaves {} unjudged.",
                  Fleet::fewest_members, unjudged)
           : "")});
  if (!ranking.rows.empty()) report.blocks.emplace_back(ranking);
  report.blocks.emplace_back(Paragraph{judged == 0
                                           ? "No speeds were judged."
                                           : text("{}An outlier is more than {} slower than its group's "
                                                  "median, and far outside the group's spread.",
                                                  ranking.rows.empty() ? "There are no outliers. " : "",
                                                  Cell::percent(tolerance).shown)});
  report.blocks.emplace_back(spreads);
  return report;
}

}  // namespace numawise
