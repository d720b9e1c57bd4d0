#pragma once

#include <chrono>

namespace numawise {

/// Seconds on the monotonic clock; only differences mean anything.
inline double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace numawise
