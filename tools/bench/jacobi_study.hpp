#pragma once

#include "bench/solver_steps.hpp"

namespace numawise {

/// Every variant of the locality-queue paper, and its Figure 3 for this machine.
Experiment jacobi_study(const Tool& tool, const ChosenCpus& chosen, const std::shared_ptr<SolverSteps>& steps,
                        const SolverCase& its_case);

}  // namespace numawise
