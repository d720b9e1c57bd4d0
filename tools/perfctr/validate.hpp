#pragma once

#include "perfctr/job.hpp"

namespace numawise {

/// Checks the groups of -g, or all, on the job's first CPU. Returns the exit status.
int validate_groups(const Job& job);

}  // namespace numawise
