#pragma once

#include <string>
#include <vector>

#include "affinity/pin_plan.hpp"
#include "base/error.hpp"
#include "base/messages.hpp"

namespace numawise {

/// A program and its arguments. No shell ever sees them.
using Command = std::vector<std::string>;

/// An installed library such as "libnumawise-pin", by a path that LD_PRELOAD can hold.
std::string preloadable_path(std::string_view library);

/// plan_pinning() for this process's environment and the shim that was installed with it. Notes
/// the user's binding variables that the plan replaces.
PinPlan plan_pinning_here(const PinRequest& request, const Messages& messages);

/// Gives this process the plan's mask and environment, for a command to inherit.
void apply_pin_plan(const PinPlan& plan);

/// Replaces this process with the command, searching PATH. Returns errno if that fails.
int exec_command(const Command& command);

/// The error for that errno. Its exit status is the shell's: 127 if not found, else 126.
Error exec_error(const Command& command, int code);

}  // namespace numawise
