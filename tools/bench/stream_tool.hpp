#pragma once

#include "common/tool.hpp"

namespace numawise {

/// bench without a subcommand: -t, -a, -l and -p.
Usage stream_usage();
int run_stream_tool(const Tool& tool);

}  // namespace numawise
