#pragma once

#include "affinity/ranks.hpp"
#include "memory/policy.hpp"
#include "report/report.hpp"

// What pin -p prints: the CPUs that a program, or each rank, would get.
namespace numawise {

struct PlanStyle {
  std::string delimiter = ",";
  std::optional<std::string> export_format{};
  bool explains = false;  ///< With a summary and a drawing.
  /// If it is set, ranks get a table for people in place of the lists for scripts.
  std::optional<std::size_t> terminal_width{};
};

Report plan_report(const ChosenCpus& chosen, const MemoryRequest& memory, const PlanStyle& style,
                   const Messages& messages);
Report plan_report(const NodePlan& plan, const MemoryRequest& memory, const PlanStyle& style,
                   const Messages& messages);

}  // namespace numawise
