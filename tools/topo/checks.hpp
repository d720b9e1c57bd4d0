#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// One setting that can spoil measurements.
struct Check {
  enum class Verdict { ok, finding, unknown };

  std::string kind;
  std::string title;
  Verdict verdict = Verdict::unknown;
  std::string text;
  std::string remedy{};
};

/// `topology` must be this machine's.
std::vector<Check> run_checks(const Topology& topology);

Report checks_report(const std::vector<Check>& checks, const Topology& topology);

}  // namespace numawise
