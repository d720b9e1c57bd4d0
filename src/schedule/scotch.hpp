#pragma once

#include <string>
#include <vector>

namespace numawise {

/// Why there is no Scotch; empty if there is.
std::string scotch_obstacle();

/// Shares out the blocks of a periodic square, given row by row, so that the weights are level and the
/// borders short. If there are `owners` already, few blocks change theirs.
void partition_square(int side, const std::vector<int>& weights, int parts, std::vector<int>& owners);

}  // namespace numawise
