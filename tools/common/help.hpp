#pragma once

#include "base/command_line.hpp"

namespace numawise {

/// What -h prints. The shells' completion reads it, and a test compares it with the man page.
std::string help_text(const CommandLine& line);

}  // namespace numawise
