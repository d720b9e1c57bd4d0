#pragma once

#include "common/output.hpp"

namespace numawise {

/// bench -t KERNEL. Returns the exit status.
int run_stream_command(const Tool& tool, const Output& output, const std::string& kernel_name);

}  // namespace numawise
