#pragma once

#include "common/tool.hpp"

namespace numawise {

/// Parses its own command line, and returns the exit status.
int run_likwid_mpirun(Tool& tool);

}  // namespace numawise
