#pragma once

#include "measure/known_work.hpp"
#include "measure/runner.hpp"

// perfctr --validate: whether a group's counts are right on this machine.
namespace numawise {

struct GroupValidation {
  enum class Verdict { agrees, disagrees, not_available, untested };
  friend constexpr auto names_of(Verdict /*verdict*/) {
    return std::array{"agrees", "disagrees", "n/a", "untested"};
  }

  std::string name;
  std::vector<KnownAnswer> checks{};
  Verdict verdict = Verdict::agrees;
  std::string reason{};

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("verdict", self.verdict);
    json.or_null("reason", self.reason);
    json("checks", self.checks);
  }
};

/// Checks the groups on the first of the setup's CPUs. `save` gets the report as run_plan() describes, so an
/// interrupted run keeps its verdicts.
std::vector<GroupValidation> validate_groups(const std::vector<Group>& groups, const BenchSetup& setup,
                                             const std::function<void(const Report&)>& save);

}  // namespace numawise
