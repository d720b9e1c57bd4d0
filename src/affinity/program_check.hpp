#pragma once

#include <optional>
#include <string>

#include "affinity/pin_plan.hpp"
#include "base/messages.hpp"

namespace numawise {

/// The file that exec would run for this name; empty if PATH has none.
std::string search_path(const std::string& program);

/// Why the shim will not be loaded into a program.
struct WhyNotPinnable {
  std::string description;  ///< Follows the program's name: "is linked statically".
  /// False if its loader would complain about the shim, or fail.
  bool tolerates_preload = true;
  /// The kernel then also detaches counters from it.
  bool gains_privileges = false;
};

/// Looks at the file that exec would run, following PATH and #! lines. What that file starts in turn is not
/// seen.
std::optional<WhyNotPinnable> why_not_pinnable(const std::string& program);

/// The plan for starting `program` from this process. Warns if its threads cannot be pinned.
PinPlan plan_pinning_for(const std::string& program, PinRequest request, const Messages& messages);

}  // namespace numawise
