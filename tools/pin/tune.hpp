#pragma once

#include "common/tool.hpp"

namespace numawise {

/// Puts --tune into the help of pin's usual line, and points to it when one of its options comes alone.
void declare_tuning(CommandLine& usual);

/// Whether --tune stands before the user's command. `usual` is pin's line without it.
bool asks_for_tuning(const Tool& tool, const CommandLine& usual);

/// Parses its own command line, and returns the exit status.
int run_tune(Tool& tool);

}  // namespace numawise
