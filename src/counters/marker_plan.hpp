#pragma once

#include <optional>
#include <vector>

#include "channel/layout.h"
#include "counters/count.hpp"
#include "counters/group.hpp"

namespace numawise {

/// What the marker library is to open.
struct MarkerPlan {
  struct Slot {
    Encoding encoding;
    std::size_t turn = 0;
    int socket = NUMAWISE_MARKER_OF_THREAD;
    int cpu = -1;
    std::size_t group = 0;
    std::optional<std::size_t> event{};  ///< In the group; null for a leader that nobody asked for.
    int position = -1;                   ///< Of the event among all of its turn.
    bool leads = false;
    bool may_read_in_user_space = false;
  };

  /// For each turn, the groups that are counted in it.
  std::vector<std::vector<std::size_t>> turns{};
  std::vector<Slot> slots{};  ///< In the order that layout.h asks for.
  std::size_t most_events = 0;
};

/// A kernel group is read in one call, but runs only if all its events get a counter at once, and the NMI
/// watchdog may hold one. So each group is tried on this thread, and split where it does not run.
MarkerPlan plan_markers(PerfCalls& calls, const std::vector<Group>& groups, const Columns& columns,
                        const CounterHost& host, bool all_take_turns);

}  // namespace numawise
