#pragma once

#include "perfctr/options.hpp"

namespace numawise {

/// perfctr --analyze. Returns the exit status.
int analyze_and_write(const Tool& tool, const PerfctrOptions& options);

}  // namespace numawise
