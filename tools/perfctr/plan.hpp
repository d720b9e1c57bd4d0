#pragma once

#include "common/tool.hpp"
#include "report/report.hpp"

namespace numawise {

/// What would be counted on the machine of --topology, or with -H the explanation of its groups. It depends
/// on nothing of the machine that it is made on.
Report plan_for_other_machine(const Tool& tool);

}  // namespace numawise
