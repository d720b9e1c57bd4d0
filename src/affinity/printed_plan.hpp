#pragma once

#include "affinity/ranks.hpp"
#include "memory/policy.hpp"
#include "report/report.hpp"

// What pin -p prints: the CPUs that a program, or each rank, would get.
namespace numawise {

struct PlanStyle {
  std::string delimiter = ",";
  /// omp, slurm (a value for srun --cpu-bind) or rankfile (for Open MPI).
  std::optional<std::string> export_format{};
  bool explains = false;  ///< With a summary and a drawing. Not for ranks.
};

Report plan_report(const ChosenCpus& chosen, const MemoryRequest& memory, const PlanStyle& style);
Report plan_report(const NodePlan& plan, const MemoryRequest& memory, const PlanStyle& style);

}  // namespace numawise
