#pragma once

#include "affinity/audit.hpp"
#include "report/report.hpp"

namespace numawise {

/// `findings` is null if the placement was not judged.
Report audit_report(const Audit& audit, const std::optional<std::vector<Finding>>& findings,
                    const Topology& topology);

}  // namespace numawise
