#pragma once

#include <sys/types.h>

#include <optional>

#include "affinity/thread_clocks.hpp"
#include "base/descriptor.hpp"

namespace numawise {

/// Reads for how long one thread has run, and waited for a CPU.
class ThreadClockReader {
 public:
  /// Null if the thread has ended, or /proc hides it. Opening its file costs several times as much as reading
  /// it, so with `may_stay_open` it is kept for the next time.
  std::optional<ThreadClocks> read(pid_t thread, bool may_stay_open);
  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }

  /// How many should be open at a time.
  static std::size_t most_open();

 private:
  Descriptor file_;
};

}  // namespace numawise
