#pragma once

#include "common/output.hpp"
#include "perfctr/options.hpp"

namespace numawise {

/// Counts in the way that the options ask for, and writes the results. Returns the exit status.
int count_and_write(const Tool& tool, const PerfctrOptions& options, const Output& output,
                    const CounterHost& host);

}  // namespace numawise
