#pragma once

#include <string>
#include <vector>

#include "counters/group.hpp"

namespace numawise {

/// Works on every machine.
constexpr const char* default_group = "SOFTWARE";

/// The names of the groups installed with this program, sorted.
std::vector<std::string> shipped_group_names();

/// What -g accepts: a shipped group's name, a list of events joined by commas, or the path of a group file.
Group load_group(const std::string& request);

}  // namespace numawise
