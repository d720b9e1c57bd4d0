#pragma once

#include "common/output.hpp"

namespace numawise {

/// Merges the results of a job's ranks, from files or their directories. Returns the exit status.
int report_job(const Tool& tool, const Output& output, const std::vector<std::string>& paths);

}  // namespace numawise
