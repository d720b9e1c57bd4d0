#pragma once

#include <array>
#include <string>
#include <string_view>

#include "include/numawise/domains.hpp"
#include "memory/placement.hpp"

namespace numawise {

enum class Schedule { fixed, weighted, dynamic, guided, tasks, queues, pattern };
enum class Runtime { native, openmp, tbb };

// As users spell them, in the order of each enum.
inline constexpr std::array schedule_names{"static", "weighted", "dynamic", "guided",
                                           "tasks",  "queues",   "pattern"};
inline constexpr std::array runtime_names{"native", "openmp", "tbb"};
inline constexpr std::array steal_names{"nearest", "farthest", "cyclic", "off"};

/// Who runs which block of a solver, and where its pages go.
struct RunPolicy {
  Placement placement{};
  /// After serial placement, pages move to the thread that next touches them.
  bool uses_next_touch = false;
  Schedule schedule = Schedule::fixed;
  Runtime runtime = Runtime::native;
  Steal steal = Steal::nearest;
  bool submits_slowest_innermost = false;  ///< The paper's kji.
  bool has_cyclic_init = false;            ///< Its static,1.
  bool has_affinity_partitioner = false;
  bool is_pinned = true;
  bool allows_balancing = false;
  HugePages huge_pages = HugePages::automatic;

  [[nodiscard]] std::string placement_name() const {
    return uses_next_touch ? "next-touch" : placement.name();
  }
  [[nodiscard]] const char* schedule_name() const {
    return schedule_names.at(static_cast<std::size_t>(schedule));
  }
  [[nodiscard]] const char* runtime_name() const {
    return runtime_names.at(static_cast<std::size_t>(runtime));
  }
  [[nodiscard]] const char* steal_name() const { return steal_names.at(static_cast<std::size_t>(steal)); }

  [[nodiscard]] bool can_steal() const {
    return schedule == Schedule::queues || schedule == Schedule::pattern;
  }
  /// Whether blocks are handed out one by one in an order that can be chosen.
  [[nodiscard]] bool has_order() const;
  [[nodiscard]] bool has_partitioner() const;
  /// Why these choices do not go together; empty if they do.
  [[nodiscard]] std::string conflict() const;
  /// Why this installation cannot run it; empty if it can.
  [[nodiscard]] std::string obstacle() const;
};

}  // namespace numawise
