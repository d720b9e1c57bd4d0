#pragma once

#include "common/output.hpp"

namespace numawise {

/// --report: merges the files that the command line names. Returns the exit status.
int report_job(const Tool& tool, const Output& output);

}  // namespace numawise
