#include "results/fleet.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "measure/troubles.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

/// The median distance from the median, scaled to match the standard deviation of a normal distribution.
double robust_deviation(const Fleet::Group& group, std::size_t figure, double median) {
  std::vector<double> distances;
  for (const Fleet::Member& member : group.members) {
    if (figure < member.values.size() && member.values[figure] > 0)
      distances.push_back(std::abs(member.values[figure] - median));
  }
  return 1.4826 * summarize(distances).median;
}

void find_outliers(const Fleet::Group& group, double tolerance, std::vector<Fleet::Outlier>& found) {
  std::vector<Fleet::Outlier> candidates;
  for (const Fleet::Member& member : group.members) candidates.push_back({&group, &member});
  for (std::size_t figure = 0; figure < group.figures.size(); ++figure) {
    const Summary spread = group.spread_of(figure);
    if (spread.samples < Fleet::fewest_members) continue;
    const double deviation = robust_deviation(group, figure, spread.median);
    const bool is_rate = group.figures[figure].measure->is_higher_better;
    for (Fleet::Outlier& candidate : candidates) {
      const double value = figure < candidate.member->values.size() ? candidate.member->values[figure] : 0;
      if (value == 0) continue;
      const double shortfall = 1 - (is_rate ? value / spread.median : spread.median / value);
      if (shortfall <= tolerance || std::abs(value - spread.median) <= 5 * deviation) continue;
      ++candidate.figures;
      if (shortfall > candidate.shortfall)
        candidate = {&group,        candidate.member, &group.figures[figure], value,
                     spread.median, shortfall,        candidate.figures};
    }
  }
  std::ranges::copy_if(candidates, std::back_inserter(found), [](const Fleet::Outlier& each) {
    return each.figures > 0 || each.member->failed_checks > 0;
  });
}

}  // namespace

Summary Fleet::Group::spread_of(std::size_t figure) const {
  std::vector<double> values;
  for (const Member& member : members) {
    if (figure < member.values.size() && member.values[figure] > 0) values.push_back(member.values[figure]);
  }
  return summarize(values);
}

bool Fleet::Group::can_have_outliers() const {
  for (std::size_t figure = 0; figure < figures.size(); ++figure) {
    if (spread_of(figure).samples >= fewest_members) return true;
  }
  return false;
}

void Fleet::add(const std::string& file, const Value& document) {
  const std::vector<SavedFigure> figures = figures_of(document);
  const Value& machine = document["machine"];
  Group fresh{
      document["fingerprint"].shown(), machine["cpu"].shown(), document["experiment"].string().value_or("-t"),
      CpuSet((kind_of(document) == "profile" ? document["cpus"] : machine["allowed_cpus"]).ids()).to_list()};
  const std::string key = text("{} {} {}", fresh.fingerprint, fresh.experiment, fresh.cpus);
  Group& group = groups_.try_emplace(key, std::move(fresh)).first->second;
  Member member{file, machine["host"].shown()};
  member.values.reserve(std::max(figures.size(), group.figures.size()));
  for (const SavedFigure& figure : figures) {
    const auto [entry, is_new] = group.positions.try_emplace(figure.label, group.figures.size());
    if (is_new) group.figures.push_back({figure.label, figure.measure});
    member.values.resize(std::max(member.values.size(), entry->second + 1));
    member.values[entry->second] = static_cast<float>(figure.summary.median);
    if (!figure.variant.empty()) ++group.figures[entry->second].variants[figure.variant];
  }
  for (const Value& result : document["results"].items()) member.failed_checks += is_usable(result) ? 0 : 1;
  member.was_busy = disturbance_of(document).has_value();
  group.members.push_back(std::move(member));
}

std::vector<const Fleet::Group*> Fleet::groups() const {
  std::vector<const Group*> all;
  for (const auto& entry : groups_) all.push_back(&entry.second);
  std::ranges::stable_sort(all, std::greater(), [](const Group* group) { return group->members.size(); });
  return all;
}

std::vector<Fleet::Outlier> Fleet::outliers(double tolerance) const {
  std::vector<Outlier> found;
  for (const Group* group : groups()) find_outliers(*group, tolerance, found);
  std::ranges::stable_sort(found, std::greater(), [](const Outlier& each) {
    return std::pair(each.member->failed_checks > 0, each.shortfall);
  });
  return found;
}

}  // namespace numawise
