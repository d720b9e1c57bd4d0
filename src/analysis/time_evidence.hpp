#pragma once

#include "analysis/time_ledger.hpp"
#include "symbols/code_address.hpp"

namespace numawise {

/// A parallel directive. The seconds are thread seconds, summed over all processes.
struct RegionEvidence {
  ParallelRegion region{};
  double phase_seconds = 0;  ///< The mean wall time from one barrier to the next.
  double phases_per_call = 0;
  double imbalance_seconds = 0;  ///< Without those of "omp single".
  double single_seconds = 0;
  double overhead_seconds = 0;
  double all_seconds = 0;
};

/// Where threads have waited.
struct WaitEvidence {
  SourcePlace place{};
  NumawiseSiteKind kind = SITE_LOCK;
  std::uint64_t waits = 0;
  double seconds = 0;
};

/// The function with the most samples of some kind of time, at its hottest line.
struct HotPlace {
  SourcePlace place{};
  double share = 0;
};

/// All that the findings about time are judged by.
struct TimeEvidence {
  TimeTotals totals{};
  std::vector<RegionEvidence> regions{};  ///< The longest first.
  std::optional<WaitEvidence> lock{};     ///< The one with the most waiting, as is the next.
  std::optional<WaitEvidence> barrier{};
  std::optional<HotPlace> serial_place{};
  std::optional<HotPlace> lagging_place{};  ///< Where threads work while others wait for them.
};

}  // namespace numawise
