#pragma once

#include "measure/known_work.hpp"
#include "report/report.hpp"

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

GroupValidation validate_group(const Group& group, const Topology& topology, int cpu);

Report validation_report(const std::vector<GroupValidation>& groups, const Topology& topology, int cpu);

}  // namespace numawise
