#pragma once

#include "arrays/use_pattern.hpp"
#include "recording/finding.hpp"

namespace numawise {

/// Why one allocation is used from afar. Shares are of the time at it, without its serial start and end.
struct DataFault {
  Finding::Kind kind = Finding::Kind::serial_first_touch;
  std::size_t row = 0;
  UsePattern pattern = UsePattern::fixed;
  bool is_touch_seen = false;  ///< If not, the cause is inferred from where the pages are.
  std::size_t users = 0;       ///< Threads.
  std::size_t nodes = 0;       ///< Of those threads.
  double remote_share = 0;
  /// What it would have been without NUMA balancing. Null unless that has moved the pages.
  std::optional<double> unbalanced_remote_share{};
  int busiest_node = 0;  ///< The one that serves the most accesses, or did so before balancing.
  double busiest_share = 0;
  double wall_seconds = 0;  ///< At all accesses to the allocation.

  [[nodiscard]] double remote_seconds() const { return remote_share * wall_seconds; }
  /// As if no page had been moved.
  [[nodiscard]] double fault_seconds() const {
    return unbalanced_remote_share.value_or(remote_share) * wall_seconds;
  }
};

/// Those that matter in a run of that wall time, the worst first. `cache_bytes` is the size of one last-level
/// cache. perfctr-analyze(1) has the rules.
std::vector<DataFault> data_faults(const Replay& replay, double run_seconds, std::uint64_t cache_bytes);

}  // namespace numawise
