#pragma once

#include <string>
#include <vector>

#include "affinity/channel.hpp"
#include "counters/marker_plan.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {

struct RegionRecord {
  NumawiseMarkerRecord record;
  std::string name;
  std::vector<NumawiseMarkerCount> counts;
};

/// What the programs have left in the file.
struct MarkerContents {
  std::vector<RegionRecord> records{};  ///< Roughly in the order of their first use.
  double time_units_per_second = 1e9;
  bool was_read_in_user_space = false;
  /// Trouble that belongs to no region.
  std::vector<std::string> complaints{};
};

/// perfctr's side of the markers' section in channel/layout.h.
class MarkerSection {
 public:
  /// Writes the plan into the channel, and sets NUMAWISE_MARKER_FILE for commands started from now on.
  MarkerSection(Channel& channel, const MarkerPlan& plan, const Columns& columns);

  void next_turn();
  [[nodiscard]] MarkerContents read() const;

 private:
  [[nodiscard]] double time_units_per_second() const;

  Channel& channel_;
  std::uint64_t first_chunk_;
  bool uses_ticks_;
  std::uint32_t turn_ = 0;
  TickMark made_at_ = TickMark::now();
};

}  // namespace numawise
