#pragma once

#include <string>
#include <vector>

#include "affinity/launcher.hpp"
#include "base/id_set.hpp"

namespace numawise {

/// Each of a machine's ranks gives a line of text, and gets those of all, by local rank. They use a socket
/// without a file, so nothing is left behind, and only processes of the same user are heard. `topic` keeps a
/// launch's exchanges apart. Throws, with the same words on each rank that came, if one stays away for
/// `seconds`. `identity.local_size` must be known.
std::vector<std::string> gather_lines(const RankIdentity& identity, std::string_view topic,
                                      const std::string& line, double seconds);

/// The same for a set of CPUs.
std::vector<CpuSet> gather_sets(const RankIdentity& identity, std::string_view topic, const CpuSet& own,
                                double seconds);

}  // namespace numawise
