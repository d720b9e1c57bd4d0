#include "arrays/replay.hpp"

#include <algorithm>

namespace numawise {

double seconds_of(const PlacedAccesses& accesses) {
  double seconds = 0;
  for (const PlacedAccess& access : accesses) seconds += access.seen->seconds;
  return seconds;
}

void keep_exact(PlacedAccesses& accesses, std::size_t least) {
  const auto is_exact = [](const PlacedAccess& access) { return access.seen->is_exact; };
  if (share_where(accesses, is_exact) > least_exact_share &&
      static_cast<std::size_t>(std::ranges::count_if(accesses, is_exact)) >= least)
    std::erase_if(accesses, std::not_fn(is_exact));
}

bool is_interleaved(const Allocation& allocation) {
  return allocation.memory_policy.find("interleave") != std::string::npos;
}

bool follows_first_touch(const Allocation& allocation) {
  const std::string& policy = allocation.memory_policy;
  return policy.empty() || policy == "default" || policy == "local";
}

Replay::Replay(const AccessRecord& record, const Topology& machine)
    : record_(&record), machine_(&machine), teams_(teams_of(record)) {
  NodeSet with_memory;
  for (const NumaNode& node : machine.nodes) {
    if (node.has_memory()) with_memory.insert(node.id);
  }
  NodeSet homes;
  for (const NumaNode& node : machine.nodes) {
    if (node.cpus.empty()) continue;
    const int home =
        node.has_memory() || with_memory.empty() ? node.id : nearest_node(machine, node.id, with_memory);
    homes.insert(home);
    for (const int cpu : node.cpus) node_of_cpu_[cpu] = home;
  }
  nodes_ = homes.empty() ? std::vector{0} : homes.ids();
}

Replay Replay::measured(const AccessRecord& record, const Topology& machine) {
  Replay replay(record, machine);
  replay.place_accesses();
  return replay;
}

Replay Replay::predicted(const AccessRecord& record, const Topology& machine, std::size_t ranks) {
  Replay replay(record, machine);
  replay.is_predicted_ = true;
  const auto place_in = [](const auto& places, auto number) {
    const auto found = places.find(number);
    return found == places.end() ? TeamPlace() : found->second;
  };
  const std::size_t all = replay.nodes_.size();
  for (const auto& [number, thread] : record.threads) {
    const TeamPlace process = place_in(replay.teams_.processes, thread.process);
    const TeamPlace place = place_in(replay.teams_.threads, number);
    const std::size_t sharers = process.size * std::max<std::size_t>(ranks, 1);
    const std::size_t own = std::max<std::size_t>(all / sharers, 1);
    replay.node_of_thread_[number] =
        replay.nodes_.at(process.index * all / sharers + place.index * own / place.size);
  }
  replay.place_accesses();
  return replay;
}

int Replay::node_of(int thread, int cpu) const {
  const std::map<int, int>& nodes = is_predicted_ ? node_of_thread_ : node_of_cpu_;
  const auto found = nodes.find(is_predicted_ ? thread : cpu);
  return found == nodes.end() ? not_seen : found->second;
}

int Replay::page_node_of(const SeenAccess& access, int touch_node) const {
  if (!is_predicted_) return access.node;
  const Allocation& allocation = record_->allocations[access.row];
  if (!is_interleaved(allocation)) return follows_first_touch(allocation) ? touch_node : not_seen;
  // Scrambled, because samples gather at strides that would favour one of the nodes.
  const std::uint64_t scrambled = (access.address >> 12U) * 0x9e3779b97f4a7c15U >> 32U;
  return nodes_[scrambled * nodes_.size() >> 32U];
}

void Replay::place_accesses() {
  rows_.resize(record_->allocations.size());
  std::vector<std::size_t> unplaced(rows_.size());
  for (const SeenAccess& access : record_->accesses) {
    if (access.row >= rows_.size()) continue;
    const int touch_node = node_of(access.first_touch.thread, access.first_touch.cpu);
    const PlacedAccess placed{&access, node_of(access.thread, access.cpu), page_node_of(access, touch_node),
                              touch_node};
    if (placed.user_node == not_seen || placed.page_node == not_seen)
      ++unplaced[access.row];
    else
      rows_[access.row].push_back(placed);
  }
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    // Balancing hides the pages that it has marked, so a measurement makes do with fewer.
    if (unplaced[row] > (is_predicted_ ? 1 : 9) * rows_[row].size()) rows_[row].clear();
    std::ranges::stable_sort(rows_[row], {}, [](const PlacedAccess& access) { return access.seen->time; });
  }
}

}  // namespace numawise
