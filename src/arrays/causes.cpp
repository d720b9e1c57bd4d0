#include "arrays/causes.hpp"

#include <algorithm>
#include <set>

namespace numawise {
namespace {

constexpr std::size_t least_fault_samples = 60;
constexpr double least_access_share = 0.02;
constexpr double least_remote_share = 0.2;
/// Of the wall time, at the remote accesses of all allocations with one cause.
constexpr double least_share_of_run = 0.05;
constexpr double small_page_bytes = 4096;

template <typename Key>
std::map<int, double> shares_by(const PlacedAccesses& accesses, Key key) {
  std::map<int, double> shares;
  const double seconds = seconds_of(accesses);
  for (const PlacedAccess& access : accesses)
    shares[std::invoke(key, access)] += access.seen->seconds / seconds;
  return shares;
}

std::pair<int, double> largest_share(const std::map<int, double>& shares) {
  return *std::ranges::max_element(shares, {}, [](const auto& share) { return share.second; });
}

class FaultFinder {
 public:
  FaultFinder(const Replay& replay, std::uint64_t cache_bytes)
      : replay_(replay), record_(replay.record()), cache_room_(static_cast<double>(cache_bytes) / 2) {
    std::set<int> cpus;
    for (const auto& [number, thread] : record_.threads) {
      for (const auto& on_cpu : thread.seconds_on_cpu) cpus.insert(on_cpu.first);
    }
    const std::size_t processes = replay.teams().most_processes();
    threads_at_once_ = std::clamp<std::size_t>(cpus.size(), 1, processes * replay.teams().largest());
    for (std::size_t row = 0; row < record_.allocations.size(); ++row) {
      if (record_.allocations[row].access_share >= least_access_share) all_used_bytes_ += used_bytes(row);
    }
  }

  [[nodiscard]] std::optional<DataFault> fault_of(std::size_t row) const {
    const Allocation& allocation = record_.allocations[row];
    if (allocation.kind == Allocation::Kind::file || allocation.access_share < least_access_share ||
        !follows_first_touch(allocation))
      return std::nullopt;
    PlacedAccesses accesses = without_serial_ends(replay_.accesses_to(row), least_fault_samples);
    if (accesses.size() < least_fault_samples) return std::nullopt;
    DataFault fault = described(row, accesses);
    keep_exact(accesses, least_fault_samples);
    if (fault.is_touch_seen) undo_balancing(accesses, fault);
    const double remote = share_where(accesses, &PlacedAccess::is_remote);
    if (remote < least_remote_share) return std::nullopt;
    std::tie(fault.busiest_node, fault.busiest_share) =
        largest_share(shares_by(accesses, &PlacedAccess::page_node));
    fault.pattern = pattern_of_use(accesses, remote);
    const std::optional<Finding::Kind> kind = cause_of(fault, accesses, remote);
    if (!kind || stays_in_caches(fault)) return std::nullopt;
    fault.kind = *kind;
    return fault;
  }

 private:
  /// Its size, or less if nearly all samples are on pages that have had a sample before.
  [[nodiscard]] double used_bytes(std::size_t row) const {
    std::map<std::uint64_t, int> pages;
    const PlacedAccesses& accesses = replay_.accesses_to(row);
    for (const PlacedAccess& access : accesses) ++pages[access.seen->address >> 12U];
    const auto seen_once = std::ranges::count_if(pages, [](const auto& page) { return page.second == 1; });
    const auto size = static_cast<double>(record_.allocations[row].size_bytes.value_or(UINT32_MAX));
    if (accesses.empty() || 5 * seen_once > std::ssize(accesses)) return size;
    return std::min(size, static_cast<double>(pages.size()) * small_page_bytes);
  }

  /// Each node's cache needs all of a shared table, but only its own part of all other data.
  [[nodiscard]] bool stays_in_caches(const DataFault& fault) const {
    if (fault.pattern != UsePattern::fixed) return used_bytes(fault.row) <= cache_room_;
    // Beside larger arrays, a small one stays only if it is used far more often than they are.
    const double revisit_bytes = used_bytes(fault.row) / record_.allocations[fault.row].access_share;
    return std::min(all_used_bytes_, revisit_bytes) <= cache_room_ * static_cast<double>(fault.nodes);
  }

  [[nodiscard]] DataFault described(std::size_t row, const PlacedAccesses& accesses) const {
    DataFault fault{.row = row};
    fault.is_touch_seen =
        share_where(accesses, [](const PlacedAccess& each) { return each.touch_node != not_seen; }) >= 0.5;
    fault.users = shares_by(accesses, [](const PlacedAccess& each) { return each.seen->thread; }).size();
    fault.nodes = shares_by(accesses, &PlacedAccess::user_node).size();
    fault.remote_share = share_where(accesses, &PlacedAccess::is_remote);
    fault.wall_seconds = seconds_of(accesses) / static_cast<double>(std::min(threads_at_once_, fault.users));
    return fault;
  }

  /// Puts the pages back where first touch had put them, if it was balancing that moved them. If the program
  /// has moved them itself, as with next touch, Linux has counted too few migrations.
  void undo_balancing(PlacedAccesses& accesses, DataFault& fault) const {
    const auto migrated = static_cast<double>(record_.summary.migrated_pages.value_or(0));
    if (replay_.is_predicted() || migrated == 0 || record_.allocations[fault.row].memory_policy == "local")
      return;
    PlacedAccesses as_touched = accesses;
    for (PlacedAccess& access : as_touched) {
      if (access.touch_node != not_seen) access.page_node = access.touch_node;
    }
    const double moved = share_where(accesses, [](const PlacedAccess& each) {
      return each.touch_node != not_seen && each.page_node != each.touch_node;
    });
    const double remote = share_where(as_touched, &PlacedAccess::is_remote);
    if (moved < 0.02 || migrated * small_page_bytes < 0.25 * moved * used_bytes(fault.row) ||
        remote < least_remote_share)
      return;
    fault.unbalanced_remote_share = remote;
    accesses = std::move(as_touched);
  }

  /// Whether one thread of each process touched nearly all of it first.
  [[nodiscard]] bool has_one_toucher(PlacedAccesses accesses) const {
    std::erase_if(accesses, [](const PlacedAccess& each) { return each.touch_node == not_seen; });
    std::map<std::size_t, double> largest;
    for (const auto& [number, share] :
         shares_by(accesses, [](const PlacedAccess& each) { return each.seen->first_touch.thread; })) {
      const auto thread = record_.threads.find(number);
      double& most = largest[thread == record_.threads.end() ? 0 : thread->second.process];
      most = std::max(most, share);
    }
    double sum = 0;
    for (const auto& process : largest) sum += process.second;
    return sum >= 0.8;
  }

  /// The share of accesses that threads made away from the node where they made the most.
  static double share_away_from_home(const PlacedAccesses& accesses) {
    std::map<int, std::map<int, double>> threads;
    for (const PlacedAccess& access : accesses)
      threads[access.seen->thread][access.user_node] += access.seen->seconds;
    double at_home = 0;
    for (const auto& thread : threads) at_home += largest_share(thread.second).second;
    return 1 - at_home / seconds_of(accesses);
  }

  [[nodiscard]] std::optional<Finding::Kind> cause_of(const DataFault& fault, const PlacedAccesses& accesses,
                                                      double remote) const {
    using enum Finding::Kind;
    if (fault.pattern == UsePattern::shared) {
      // Pages that are spread over the nodes are as good as interleaved.
      const double even = 1 / static_cast<double>(std::max<std::size_t>(fault.nodes, 2));
      return fault.busiest_share >= (1 + even) / 2 ? std::optional(shared_data) : std::nullopt;
    }
    if (fault.pattern != UsePattern::fixed) return changing_users;
    const double spilled = share_where(accesses, [](const PlacedAccess& each) {
      return each.is_remote() && each.touch_node == each.user_node;
    });
    if (spilled >= remote / 2) return spilled_pages;
    const double left_behind = share_where(accesses, [](const PlacedAccess& each) {
      return each.is_remote() && each.seen->first_touch.thread == each.seen->thread;
    });
    if (left_behind > 0.6 * remote) return wandering_threads;
    const bool has_wandered = share_away_from_home(accesses) >= 0.15;
    const bool is_serial = fault.is_touch_seen ? has_one_toucher(accesses) : fault.busiest_share >= 0.9;
    if (is_serial && (fault.is_touch_seen || fault.users > 1)) return serial_first_touch;
    if (has_wandered) return wandering_threads;
    // Without the first touch, nothing says why a single thread's data is elsewhere.
    return fault.is_touch_seen || fault.users > 1 ? std::optional(mismatched_first_touch) : std::nullopt;
  }

  const Replay& replay_;
  const AccessRecord& record_;
  double cache_room_;  ///< Half of a cache, since other data wants it too.
  double all_used_bytes_ = 0;
  std::size_t threads_at_once_ = 1;
};

}  // namespace

std::vector<DataFault> data_faults(const Replay& replay, double run_seconds, std::uint64_t cache_bytes) {
  const FaultFinder finder(replay, cache_bytes);
  std::vector<DataFault> faults;
  std::map<Finding::Kind, double> seconds_by_cause;
  for (std::size_t row = 0; row < replay.record().allocations.size(); ++row) {
    if (const std::optional<DataFault> fault = finder.fault_of(row)) {
      faults.push_back(*fault);
      seconds_by_cause[fault->kind] += fault->fault_seconds();
    }
  }
  std::erase_if(faults, [&](const DataFault& fault) {
    return seconds_by_cause[fault.kind] < least_share_of_run * run_seconds;
  });
  std::ranges::stable_sort(faults, std::greater(), &DataFault::fault_seconds);
  return faults;
}

}  // namespace numawise
