#pragma once

#include <span>

#include "affinity/channel.hpp"
#include "analysis/time_thread.hpp"

namespace numawise {

/// perfctr's side of channel/waits.h.
class WaitsSection {
 public:
  /// Null gives a section without slots.
  explicit WaitsSection(Channel* channel);
  WaitsSection(const WaitsSection&) = delete;
  WaitsSection& operator=(const WaitsSection&) = delete;
  ~WaitsSection();

  [[nodiscard]] bool has(std::optional<std::size_t> slot) const { return slot && *slot < slots_.size(); }
  /// A copy from one moment, unless the thread was stopped in the middle of writing.
  [[nodiscard]] NumawiseWaitClocks clocks(std::size_t slot) const;
  /// What the clocks of a thread and its team say at `time`, when its present activity was still going on.
  [[nodiscard]] ThreadReading reading(const NumawiseWaitClocks& clocks, double started_at, double time) const;
  /// Null if that is too long ago.
  [[nodiscard]] std::optional<NumawiseActivity> activity_at(std::size_t slot, double time) const;
  [[nodiscard]] bool is_in_team(std::size_t slot) const { return slots_[slot].clocks.leader != 0; }
  [[nodiscard]] std::span<const NumawiseWaitSite> sites(std::size_t slot) const;
  [[nodiscard]] bool has_unlisted_regions(std::size_t slot) const {
    return slots_[slot].unlisted_regions > 0;
  }

 private:
  std::span<NumawiseWaits> slots_;
};

}  // namespace numawise
