#pragma once

#include <optional>
#include <string>

namespace numawise {

/// Why the shim will not be loaded into a program.
struct PinningObstacle {
  std::string description;  ///< Follows the program's name: "is linked statically".
  /// False if its loader would complain about the shim, or fail.
  bool tolerates_preload = true;
  /// The kernel then also detaches counters from it.
  bool gains_privileges = false;
};

/// Looks at the file that exec would run, following PATH and #! lines. What that file starts in turn is not
/// seen.
std::optional<PinningObstacle> find_pinning_obstacle(const std::string& program);

}  // namespace numawise
