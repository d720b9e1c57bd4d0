#pragma once

#include "common/tool.hpp"
#include "report/report.hpp"
#include "results/fleet.hpp"

namespace numawise {

struct ComparedRun {
  std::string file;
  Value machine;
  Value fingerprint;
  std::vector<SavedFigure> figures;
};

Report side_by_side(const ComparedRun& first, const ComparedRun& second);
Report fleet_report(const Fleet& fleet, double tolerance);

}  // namespace numawise
