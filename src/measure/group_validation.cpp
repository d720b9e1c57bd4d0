#include "measure/group_validation.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace numawise {
namespace {

GroupValidation validate_group(const Group& group, const Topology& topology, int cpu) {
  using Verdict = GroupValidation::Verdict;
  // Most groups count instructions for their CPI, and a right count of those says nothing about the rest.
  std::vector<std::string> skipped;
  if (group.name != "CLOCK" && group.counters.size() != 1) skipped.emplace_back("INSTRUCTIONS");
  const std::vector<KnownAnswer> checks = count_known_work(group, topology, cpu, skipped);

  if (checks.empty())
    return {group.name, checks, Verdict::untested, "there is no work with a known count of its events"};
  const auto is_wrong = [](const KnownAnswer& check) { return check.counted.value && !check.agrees(); };
  if (std::ranges::any_of(checks, is_wrong)) return {group.name, checks, Verdict::disagrees};
  const auto missing =
      std::ranges::find_if(checks, [](const KnownAnswer& check) { return !check.counted.value; });
  if (missing == checks.end()) return {group.name, checks, Verdict::agrees};
  return {group.name, checks,
          std::ranges::any_of(checks, &KnownAnswer::agrees) ? Verdict::agrees : Verdict::not_available,
          text("{}: {}", missing->name, missing->counted.reason)};
}

Report validation_report(const std::vector<GroupValidation>& groups, const Topology& topology, int cpu) {
  Table verdicts{{"Verdicts"}, {"Group", "Verdict", "Remark"}};
  Table counts{{"Counts"}, {"Group", "Name", "Work", "Counted", "Right from", "To", "Agrees"}};
  for (const GroupValidation& group : groups) {
    verdicts.rows.push_back({group.name, to_value(group.verdict).shown(), group.reason});
    for (const KnownAnswer& check : group.checks) {
      if (!check.counted.value) continue;
      counts.rows.push_back({group.name, check.name, check.work, Cell::number(check.counted.value),
                             Cell::fixed(check.least, check.least < 10 ? 2 : 0), Cell::fixed(check.most, 0),
                             check.agrees() ? "yes" : "no"});
    }
  }
  Report report{
      "validation",
      {{"machine", to_value(read_machine_settings(topology))}, {"cpu", cpu}, {"groups", to_value(groups)}},
      {verdicts}};
  if (!counts.rows.empty()) report.blocks.emplace_back(counts);
  return report;
}

}  // namespace

std::vector<GroupValidation> validate_groups(const std::vector<Group>& groups, const BenchSetup& setup,
                                             const std::function<void(const Report&)>& save) {
  const int cpu = setup.cpus.front();
  // Sized beforehand, since another thread may save the finished ones while the next is checked.
  std::vector<GroupValidation> validations(groups.size());
  BenchPlan plan;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    plan.points.push_back({groups[i].name, {}, [&, i](const Sampling&) {
                             validations[i] = validate_group(groups[i], setup.topology, cpu);
                             return Value();
                           }});
  }
  run_plan(plan, setup, [&](const BenchResults& results) {
    Report report = validation_report({validations.begin(), validations.begin() + std::ssize(results.points)},
                                      setup.topology, cpu);
    report.data.emplace_back("complete", results.is_complete);
    save(report);
  });
  return validations;
}

}  // namespace numawise
