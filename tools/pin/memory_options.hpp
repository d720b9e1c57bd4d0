#pragma once

#include "common/machine.hpp"
#include "memory/placement.hpp"
#include "memory/sweep.hpp"

namespace numawise {

bool has_memory_options(const Tool& tool);

/// From -i, -m or --mem; null if none is given.
std::optional<Placement> requested_placement(const Tool& tool, const ChosenCpus& chosen);

/// The nodes that the placement names, or else those near the CPUs.
NodeSet memory_nodes(const std::optional<Placement>& placement, const ChosenCpus& chosen);

/// Sweeps if asked to, and sets the policy that a command will inherit.
void prepare_memory(const Tool& tool, const ChosenCpus& chosen);

}  // namespace numawise
