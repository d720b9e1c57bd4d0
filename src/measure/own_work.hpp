#pragma once

#include <functional>
#include <string_view>

namespace numawise {

/// Work with a known count of something that no streaming kernel exercises.
struct OwnWork {
  std::string_view name;
  std::string_view description;
  /// Sets it up on the calling thread. The result does the work, and returns the number of its steps.
  std::function<double()> (*prepare)();
};

/// Null for any other name.
const OwnWork* find_own_work(std::string_view name);

}  // namespace numawise
