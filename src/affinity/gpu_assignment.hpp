#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace numawise {

/// The places that one rank may take, each with its cost. Never empty.
using PlaceCosts = std::map<std::size_t, std::int64_t>;

/// A place below `places` for each rank. The loads are as even as the ranks' choices allow, and among such
/// assignments the sum of the costs is least. Ties go to the lower place.
std::vector<std::size_t> assign_evenly(const std::vector<PlaceCosts>& ranks, std::size_t places);

}  // namespace numawise
