#pragma once

#include "common/tool.hpp"

// pin's jobs besides replacing itself with a command. Each returns the exit status.
namespace numawise {

/// -p, --explain and --export.
int print_plan(const Tool& tool);
int run_verified(const Tool& tool);
int show_status(const Tool& tool, const std::string& process_id);
/// --pid.
int repin(const Tool& tool, const std::string& process_id);
/// -S without a command.
int sweep_only(const Tool& tool);

}  // namespace numawise
