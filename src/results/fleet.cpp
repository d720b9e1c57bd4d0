#include "results/fleet.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The median distance from the median, scaled to match the standard deviation of a normal distribution.
double robust_deviation(std::vector<double> values, double median) {
  for (double& value : values) value = std::abs(value - median);
  return 1.4826 * summarize(values).median;
}

/// Also fills in the spread of each figure.
std::vector<Fleet::Outlier> find_outliers(Fleet::Group& group, double tolerance) {
  std::vector<Fleet::Outlier> candidates;
  for (Fleet::Member& member : group.members) {
    member.values.resize(group.figures.size());
    candidates.push_back({&group, &member});
  }
  for (std::size_t i = 0; i < group.figures.size(); ++i) {
    std::vector<double> values;
    for (const Fleet::Member& member : group.members) {
      if (member.values[i] > 0) values.push_back(member.values[i]);
    }
    Fleet::Figure& figure = group.figures[i];
    figure.spread = summarize(values);
    if (values.size() < Fleet::fewest_members) continue;
    const double median = figure.spread.median;
    const double deviation = robust_deviation(values, median);
    for (Fleet::Outlier& candidate : candidates) {
      const double value = candidate.member->values[i];
      if (value == 0) continue;
      const double shortfall = 1 - (figure.measure->is_higher_better ? value / median : median / value);
      if (shortfall <= tolerance || std::abs(value - median) <= 5 * deviation) continue;
      ++candidate.figures;
      if (shortfall > candidate.shortfall)
        candidate = {&group, candidate.member, &figure, value, shortfall, candidate.figures};
    }
  }
  std::erase_if(candidates, [](const Fleet::Outlier& each) {
    return each.figures == 0 && each.member->failed_checks == 0;
  });
  return candidates;
}

std::string some_hosts(const Fleet::Group& group) {
  constexpr std::size_t most = 3;
  std::vector<std::string> hosts;
  for (std::size_t i = 0; i < std::min(most, group.members.size()); ++i)
    hosts.push_back(group.members[i].host);
  return join(hosts, " ") + (group.members.size() > most ? " ..." : "");
}

void add_spreads(Table& table, const Fleet::Group& group) {
  for (const Fleet::Figure& figure : group.figures) {
    const Summary& spread = figure.spread;
    std::vector<Cell>& row =
        table.rows.emplace_back(std::vector<Cell>{group.fingerprint, figure.label, figure.measure->unit});
    for (const double value : {spread.min, spread.p05, spread.median, spread.p95, spread.max})
      row.push_back(Cell::fixed(value / figure.measure->divisor, 2));
    row.emplace_back(figure.variants.size() > 1 ? text("{} variants", figure.variants.size()) : "");
  }
}

void add_outlier(Table& table, const Fleet::Outlier& outlier) {
  const Fleet::Member& member = *outlier.member;
  std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{table.rows.size() + 1, member.host});
  if (const Fleet::Figure* figure = outlier.figure; figure != nullptr) {
    const Measure& measure = *figure->measure;
    row.insert(row.end(),
               {text("{}{}{}", figure->label, figure->variants.size() > 1 ? " (variants differ)" : "",
                     member.was_busy ? " (busy machine)" : ""),
                Cell::fixed(outlier.value / measure.divisor, 2),
                Cell::fixed(figure->spread.median / measure.divisor, 2), measure.unit,
                Cell::percent(outlier.shortfall)});
  }
  row.resize(7);
  if (member.failed_checks > 0)
    row[2] = text("WRONG RESULT in {}{}{}", count_of(member.failed_checks, "run"),
                  row[2].shown.empty() ? "" : "; ", row[2].shown);
  row.insert(row.end(), {outlier.figures, member.file});
}

}  // namespace

void Fleet::add(const SavedRun& run) {
  Group fresh{run.fingerprint.value_or("n/a"), run.machine.cpu_name.value_or("n/a"), run.experiment,
              run.cpus.to_list()};
  const std::string key = text("{} {} {}", fresh.fingerprint, fresh.experiment, fresh.cpus);
  Group& group = growing_groups_.try_emplace(key, std::move(fresh)).first->second;
  Member member{
      run.file, text_or_null(run.machine.host).shown(), {}, run.failed_checks, run.disturbance.has_value()};
  member.values.reserve(std::max(run.figures.size(), group.figures.size()));
  for (const SavedFigure& figure : run.figures) {
    const auto [entry, is_new] = group.positions.try_emplace(figure.label, group.figures.size());
    if (is_new) group.figures.push_back({figure.label, figure.measure});
    member.values.resize(std::max(member.values.size(), entry->second + 1));
    member.values[entry->second] = static_cast<float>(figure.summary.median);
    if (!figure.variant.empty()) ++group.figures[entry->second].variants[figure.variant];
  }
  group.members.push_back(std::move(member));
}

void Fleet::judge() {
  for (auto& entry : growing_groups_) groups.push_back(std::move(entry.second));
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.members.size(); });
  for (Group& group : groups) {
    std::ranges::copy(find_outliers(group, tolerance), std::back_inserter(outliers));
    const bool is_judged = std::ranges::any_of(
        group.figures, [](const Figure& figure) { return figure.spread.samples >= fewest_members; });
    (is_judged ? judged : unjudged) += group.members.size();
  }
  std::ranges::stable_sort(outliers, std::greater(), [](const Outlier& each) {
    return std::pair(each.member->failed_checks > 0, each.shortfall);
  });
}

Report fleet_report(const Fleet& fleet) {
  Table groups{{"Groups"}, {"Fingerprint", "Runs", "Command", "CPUs", "CPU", "Hosts"}};
  Table spreads{{"Spread in each group"},
                {"Fingerprint", "Figure", "Unit", "Min", "5%", "Median", "95%", "Max", "Remark"},
                {},
                Table::Style::csv_only};
  for (const Fleet::Group& group : fleet.groups) {
    groups.rows.push_back({group.fingerprint, group.members.size(), "bench " + group.experiment, group.cpus,
                           group.cpu_name, some_hosts(group)});
    add_spreads(spreads, group);
  }
  Table ranking{{"Outliers"},
                {"Rank", "Host", "Worst figure", "Value", "Median", "Unit", "Slower by", "Figures", "File"}};
  for (const Fleet::Outlier& outlier : fleet.outliers) add_outlier(ranking, outlier);

  Report report{.kind = "fleet", .data = to_value(fleet).members(), .blocks = {groups}, .title = "Fleet"};
  report.summary = text("The fleet has {} in {}, and {}.", count_of(fleet.judged + fleet.unjudged, "run"),
                        count_of(fleet.groups.size(), "group"), count_of(fleet.outliers.size(), "outlier"));
  if (!fleet.outliers.empty())
    report.summary += text(" The worst is {}.", fleet.outliers.front().member->host);
  report.blocks.emplace_back(Paragraph{
      "Identical machines share a fingerprint, so a node that has lost memory or CPUs is in a "
      "group of its own." +
      (fleet.unjudged > 0
           ? text(" A group needs {} runs of one measurement to have outliers, which leaves {} unjudged.",
                  Fleet::fewest_members, fleet.unjudged)
           : "")});
  if (!ranking.rows.empty()) report.blocks.emplace_back(ranking);
  report.blocks.emplace_back(Paragraph{fleet.judged == 0
                                           ? "No speeds were judged."
                                           : text("{}An outlier is more than {} slower than its group's "
                                                  "median, and far outside the group's spread.",
                                                  ranking.rows.empty() ? "There are no outliers. " : "",
                                                  Cell::percent(fleet.tolerance).shown)});
  report.blocks.emplace_back(spreads);
  return report;
}

}  // namespace numawise
