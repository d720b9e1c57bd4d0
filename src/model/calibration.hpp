#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "model/machine_model.hpp"

namespace numawise {

/// The kernels whose speed in memory stands for all loops with their traffic, by rising number of loads.
inline constexpr std::array mix_kernels{"clstore", "sum", "update", "scale", "ddot", "daxpy", "triad_div"};

/// Those of them that give the costs of transfers, and so run on one core in each level, memory included.
inline constexpr std::array transfer_kernels{"sum", "update", "clstore"};
inline bool is_transfer_kernel(std::string_view kernel) {
  return std::ranges::count(transfer_kernels, kernel) > 0;
}

/// Adds the clock, the costs in L1, the links and the mixes. A transfer's cost is what makes the ECM model
/// give the profile's time, so it depends on `overlap`. Null: the rule under which the costs of vector loops
/// best predict a scalar one, which has the same traffic and many more loads.
MachineModel with_transfer_costs(MachineModel machine, const Profile& profile,
                                 std::optional<Overlap> overlap);

}  // namespace numawise
