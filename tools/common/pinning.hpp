#pragma once

#include "affinity/pin_plan.hpp"
#include "common/tool.hpp"

namespace numawise {

/// The options that say how threads are pinned, the same in pin and perfctr.
void add_pinning_options(Usage& usage);

/// Tool::require() for each of them.
void require_for_pinning_options(const Tool& tool, bool is_met, std::string_view need);

/// What those options ask for on these CPUs.
PinRequest pin_request(const Tool& tool, const CpuList& cpus);

/// The plan for the tool's command. Warns if that command's threads cannot be pinned.
PinPlan pin_plan(const Tool& tool, PinRequest request);

}  // namespace numawise
