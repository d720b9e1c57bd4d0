#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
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

/// perfctr's side of the file in marker/protocol.h. It has no name in any directory, so nothing is left
/// behind.
class MarkerFile {
 public:
  MarkerFile(const MarkerPlan& plan, const Columns& columns);

  /// For NUMAWISE_MARKER_FILE; valid while this process lives.
  [[nodiscard]] std::string path() const;
  void next_turn();
  /// A program may have scribbled over the file, so nothing in it is trusted.
  [[nodiscard]] MarkerContents read() const;

 private:
  Descriptor file_;
  std::uint64_t size_bytes_;
  std::uint64_t first_chunk_;
  bool uses_ticks_;
  std::uint32_t turn_ = 0;
  TickMark made_at_ = TickMark::now();
};

}  // namespace numawise
