#pragma once

#include <optional>
#include <string_view>

#include "base/descriptor.hpp"

namespace numawise {

/// What the scheduler has counted for a thread.
struct ThreadClocks {
  double running_seconds = 0;
  double queued_seconds = 0;  ///< It wanted a CPU and had none.
};

/// From the text of a schedstat file. Null if it is malformed, or empty because the kernel keeps none.
std::optional<ThreadClocks> parse_schedstat(std::string_view schedstat);
/// The same from an open one, which may be read again and again. Null too once its thread has ended.
std::optional<ThreadClocks> read_schedstat(const Descriptor& schedstat);

}  // namespace numawise
