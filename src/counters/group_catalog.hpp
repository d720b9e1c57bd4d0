#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/messages.hpp"
#include "counters/group.hpp"

namespace numawise {

/// Works on every machine.
constexpr const char* default_group = "SOFTWARE";

/// The files of the groups installed with this program.
std::vector<std::string> shipped_group_paths();

/// By name in upper case: the first file of that name in NUMAWISE_GROUPS, the user's directory and the
/// installation.
std::map<std::string, std::string> group_paths();

/// The GroupFinder for real files: a neighbour of the using file, or else a group by name.
SourceFile find_used_group(const std::string& name, const SourceFile& user);

/// What -g accepts: a group's name, a list of events joined by commas, or the path of a group file.
Group load_group(const std::string& request, const CounterHost& host);
/// Those of all -g options, or the default group if there are none. Warns about their broken metrics.
std::vector<Group> load_groups(std::vector<std::string> requests, const CounterHost& host,
                               const Messages& messages);

}  // namespace numawise
