#pragma once

#include "arrays/teams.hpp"

// A run's accesses in terms of NUMA nodes: those of the machine that ran it, or those of another.
namespace numawise {

/// An access with its three nodes. A CPU without memory of its own counts for the nearest node with some.
struct PlacedAccess {
  const SeenAccess* seen = nullptr;
  int user_node = not_seen;
  int page_node = not_seen;
  int touch_node = not_seen;  ///< Where first touch puts the page.

  [[nodiscard]] bool is_remote() const { return page_node != user_node; }
};

using PlacedAccesses = std::vector<PlacedAccess>;

double seconds_of(const PlacedAccesses& accesses);

/// The share of their time for which `holds` is true; 0 if there are none.
template <typename Predicate>
double share_where(const PlacedAccesses& accesses, Predicate holds) {
  double part = 0;
  for (const PlacedAccess& access : accesses) part += std::invoke(holds, access) ? access.seen->seconds : 0;
  return part > 0 ? part / seconds_of(accesses) : 0;
}

/// Drops the gathers, unless there is little else, or fewer than `least` accesses would remain.
void keep_exact(PlacedAccesses& accesses, std::size_t least = 1);

bool is_interleaved(const Allocation& allocation);
/// False if a memory policy names the nodes.
bool follows_first_touch(const Allocation& allocation);

class Replay {
 public:
  /// As it ran. `machine` is the one that it ran on.
  static Replay measured(const AccessRecord& record, const Topology& machine);
  /// The machine's nodes are shared out among the processes, and among `ranks` such runs. Each process's
  /// threads are then spread over its nodes in equal groups, in the order of their creation.
  static Replay predicted(const AccessRecord& record, const Topology& machine, std::size_t ranks);

  [[nodiscard]] const AccessRecord& record() const { return *record_; }
  [[nodiscard]] const Topology& machine() const { return *machine_; }
  [[nodiscard]] bool is_predicted() const { return is_predicted_; }
  [[nodiscard]] const Teams& teams() const { return teams_; }
  /// Those that hold the memory of the CPUs.
  [[nodiscard]] const std::vector<int>& nodes() const { return nodes_; }

  /// Where a thread is that was seen on this CPU; not_seen if that is unknown.
  [[nodiscard]] int node_of(int thread, int cpu) const;
  /// In the order of time. Empty unless the node of the page is known for most of them.
  [[nodiscard]] const PlacedAccesses& accesses_to(std::size_t row) const { return rows_.at(row); }

 private:
  Replay(const AccessRecord& record, const Topology& machine);
  void place_accesses();
  [[nodiscard]] int page_node_of(const SeenAccess& access, int touch_node) const;

  const AccessRecord* record_;
  const Topology* machine_;
  bool is_predicted_ = false;
  Teams teams_;
  std::vector<int> nodes_{};
  std::map<int, int> node_of_cpu_{};
  std::map<int, int> node_of_thread_{};  ///< Only in a prediction.
  std::vector<PlacedAccesses> rows_{};
};

}  // namespace numawise
