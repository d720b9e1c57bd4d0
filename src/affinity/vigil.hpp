#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/descriptor.hpp"

namespace numawise {

/// Waiting without a child of one's own. From construction on, SIGINT, SIGTERM and SIGHUP end the wait and
/// not the process, so that results can still be written. Only for single-threaded callers.
class Vigil {
 public:
  /// It also ends with `process`, and on `more_signals`.
  explicit Vigil(std::optional<pid_t> process, std::initializer_list<int> more_signals = {});

  /// Calls `observe` at once, and again after as many seconds as that last returned, until it returns null.
  /// Returns the signal that ended the wait, or 0.
  int wait(const std::function<std::optional<double>()>& observe);

 private:
  [[nodiscard]] bool process_has_ended() const;

  std::optional<pid_t> process_;
  Descriptor signals_;
  Descriptor process_end_;
};

}  // namespace numawise
