#pragma once

#include "common/output.hpp"
#include "perfctr/options.hpp"

namespace numawise {

/// --jobs without a collector: one table, or one at each interval. Returns the exit status.
int list_jobs(const Tool& tool, const PerfctrOptions& options);

}  // namespace numawise
