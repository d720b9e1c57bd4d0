#pragma once

#include "affinity/pin_plan.hpp"
#include "common/tool.hpp"

namespace numawise {

/// The options that say how threads are pinned, the same in pin and perfctr.
void add_pinning_options(Usage& usage);

/// The plan that those options ask for on these CPUs.
PinPlan pin_plan(const Tool& tool, const CpuList& cpus);

}  // namespace numawise
