#include <algorithm>
#include <map>
#include <set>

#include "affinity/observed_placement.hpp"
#include "affinity/processes.hpp"
#include "affinity/remedies.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "memory/mapping.hpp"
#include "memory/placement.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

using FindingKind = PlacementFinding::Kind;
using Role = ObservedThread::Role;
using Threads = ObservedThreads;

constexpr double least_overlap_share = 0.25;
/// Less than this is stacks and bookkeeping, whose place does not matter.
constexpr std::uint64_t least_judged_bytes = 8'000'000;

/// "thread 7", "threads 7 and 8", "threads 7, 8, 9, 10 and 12 more".
std::string name_threads(const Threads& threads) {
  constexpr std::size_t most_named = 4;
  std::vector<int> ids;
  for (std::size_t i = 0; i < std::min(threads.size(), most_named + 1); ++i) ids.push_back(threads[i]->tid);
  if (ids.size() == 1) return text("thread {}", ids.front());
  const std::string last =
      threads.size() > ids.size() ? text("{} more", threads.size() - most_named) : text("{}", ids.back());
  ids.pop_back();
  return text("threads {} and {}", join(ids, ", "), last);
}

std::string name_ids(const char* noun, const IdSet& ids) {
  return text("{}{} {}", noun, ids.size() == 1 ? "" : "s", ids.to_list());
}

/// Those that were active while more than `room` were, if that was so for a good part of their time. A pool
/// that follows another on the same CPUs shares nothing.
Threads active_together(const Threads& threads, std::size_t room = 1) {
  std::vector<std::tuple<double, bool, std::size_t>> changes;  // Time, is a start, thread.
  for (std::size_t i = 0; i < threads.size(); ++i) {
    for (const Span& span : threads[i]->active)
      changes.insert(changes.end(), {{span.from, true, i}, {span.until, false, i}});
  }
  std::ranges::sort(changes);
  IdSet active;
  IdSet involved;
  double any = 0;
  double several = 0;
  double previous = 0;
  for (const auto& [time, is_start, thread] : changes) {
    if (!active.empty()) any += time - previous;
    if (active.size() > room) {
      several += time - previous;
      involved = involved | active;
    }
    previous = time;
    active = is_start ? active | IdSet{static_cast<int>(thread)} : active - IdSet{static_cast<int>(thread)};
  }
  Threads together;
  if (several < least_overlap_share * any) return together;
  for (const int index : involved) together.push_back(threads[static_cast<std::size_t>(index)]);
  return together;
}

/// The pools of two libraries take turns, as their caller does, faster than looks can tell.
bool are_alternating_pools(const Threads& threads) {
  std::set<std::string> libraries;
  return std::ranges::all_of(threads, [&](const ObservedThread* thread) {
    return thread->pid == threads.front()->pid && is_of_compute_library(*thread) &&
           libraries.insert(thread->library).second;
  });
}

/// Threads that hand work to each other are active together too, but do not wait for a CPU.
bool have_waited_for_cpus(const Threads& threads) {
  double waited = 0;
  double ran = 0;
  for (const ObservedThread* thread : threads) {
    waited += thread->waited_seconds;
    ran += thread->cpu_seconds;
  }
  return waited > least_overlap_share * ran;
}

/// Whether it spent a good part of its time away from the node that it ran on most.
bool has_changed_nodes(const ObservedThread& thread, const Topology& topology) {
  std::map<CpuList, double> seconds_by_node;
  double most = 0;
  for (const auto& [cpu, seconds] : thread.seconds_by_cpu)
    most = std::max(most, seconds_by_node[memory_near(topology, CpuSet{cpu}).ids()] += seconds);
  return most < (1 - least_overlap_share) * thread.watched_cpu_seconds;
}

IdSet processes_side_by_side(const Threads& busy) {
  std::map<pid_t, const ObservedThread*> busiest;
  for (const ObservedThread* thread : busy) {
    const ObservedThread*& best = busiest[thread->pid];
    if (best == nullptr || thread->watched_cpu_seconds > best->watched_cpu_seconds) best = thread;
  }
  Threads one_each;
  for (const auto& entry : busiest) one_each.push_back(entry.second);
  IdSet processes;
  for (const ObservedThread* thread : active_together(one_each)) processes.insert(thread->pid);
  return processes;
}

class PlacementChecker {
 public:
  PlacementChecker(const ObservedPlacement& observed, const Topology& topology)
      : observed_(observed), topology_(topology) {
    double busiest = 0;
    for (const ObservedThread& thread : observed.threads) {
      busiest = std::max(busiest, thread.watched_cpu_seconds);
      ++threads_in_[thread.pid];
    }
    for (const ObservedThread& thread : observed.threads) {
      if (!thread.actual) continue;
      const bool has_work = is_busy(thread.watched_cpu_seconds, busiest);
      if (has_work) busy_.push_back(&thread);
      const bool is_meant_to_work =
          !observed.is_watch_only && thread.role != Role::helper && !is_bystander(thread);
      if (has_work || is_meant_to_work) working_.push_back(&thread);
    }
    remedies_.emplace(observed, topology, busy_, processes_side_by_side(busy_));
  }

  std::vector<PlacementFinding> findings() && {
    find_sharing();
    if (observed_.is_watch_only) find_crowded_masks();
    find_floating();
    find_misplaced_pages();
    find_migrations();
    find_overrides();
    return std::move(findings_);
  }

 private:
  /// A shell or the like, which only waits for the process that does the work.
  [[nodiscard]] bool is_bystander(const ObservedThread& thread) const {
    return thread.role == Role::main && threads_in_.size() > 1 && threads_in_.at(thread.pid) == 1;
  }

  void find_sharing() {
    std::map<int, Threads> by_cpu;
    std::map<int, Threads> by_core;
    CpuSet in_use;
    for (const ObservedThread* thread : busy_) {
      const IdSet cores = topology_.cores_of(*thread->actual);
      if (thread->actual->size() == 1) by_cpu[*thread->actual->begin()].push_back(thread);
      if (cores.size() == 1) by_core[*cores.begin()].push_back(thread);
      in_use = in_use | *thread->actual;
    }
    CpuSet crowded;
    for (const auto& [cpu, threads] : by_cpu) {
      const Threads together = active_together(threads);
      if (together.empty() || are_alternating_pools(together)) continue;
      crowded.insert(cpu);
      if (observed_.is_watch_only && !have_waited_for_cpus(together)) continue;
      findings_.push_back({FindingKind::shared_core,
                           text("busy {} share a core and take turns on its CPU {}; {}",
                                name_threads(together), cpu, remedies_->for_sharing(together, true))});
    }
    // With work on every core, SMT is a choice and no accident.
    const std::size_t idle_cores =
        (topology_.cores_of(topology_.allowed_cpus()) - topology_.cores_of(in_use)).size();
    const std::map<int, CpuList> cpus_of_core = topology_.cpus_by(&Cpu::core);
    for (const auto& [core, threads] : by_core) {
      const CpuSet siblings(cpus_of_core.at(core));
      const Threads together = active_together(threads);
      if (idle_cores == 0 || together.empty() || !(siblings & crowded).empty()) continue;
      if (are_alternating_pools(together)) continue;
      findings_.push_back(
          {FindingKind::shared_core,
           text("busy {} share a core as SMT siblings (CPUs {}), with {} unused; {}", name_threads(together),
                siblings.to_list(), count_of(idle_cores, "allowed core"),
                remedies_->for_sharing(together, false))});
    }
  }

  /// Under pin, threads with several CPUs are a finding in any case.
  void find_crowded_masks() {
    std::map<CpuList, Threads> by_mask;
    for (const ObservedThread* thread : busy_) by_mask[thread->actual->ids()].push_back(thread);
    for (const auto& [cpus, threads] : by_mask) {
      const Threads together = active_together(threads, cpus.size());
      if (cpus.size() == 1 || !have_waited_for_cpus(together)) continue;
      findings_.push_back({FindingKind::shared_core,
                           text("busy {} take turns on only {}; {}", name_threads(together),
                                name_ids("CPU", CpuSet(cpus)), remedies_->for_sharing(together, true))});
    }
  }

  [[nodiscard]] bool has_pages_to_judge() const {
    return total_pages(observed_.pages.pages) * page_size_bytes() >= least_judged_bytes;
  }

  /// Linux places threads well within a node. In a user's own launch, floating is a finding only where a
  /// thread has left its pages behind.
  void find_floating() {
    std::map<std::pair<std::string, std::string>, Threads> alike;
    for (const ObservedThread* thread : busy_) {
      if (observed_.is_watch_only && !(has_pages_to_judge() && has_changed_nodes(*thread, topology_)))
        continue;
      if (topology_.cores_of(*thread->actual).size() > 1)
        alike[{thread->actual->to_list(), remedies_->for_floating(*thread)}].push_back(thread);
    }
    for (const auto& [key, threads] : alike) {
      findings_.push_back(
          {FindingKind::floating_thread,
           text("busy {} float{} over CPUs {}{}; {}", name_threads(threads), threads.size() == 1 ? "s" : "",
                key.first, observed_.is_watch_only ? " and moved between NUMA nodes" : "", key.second)});
    }
  }

  [[nodiscard]] std::uint64_t pages_on(const NodeSet& nodes) const {
    std::uint64_t pages = 0;
    for (const auto& [node, count] : observed_.pages.pages) pages += nodes.contains(node) ? count : 0;
    return pages;
  }

  [[nodiscard]] double share_on(const NodeSet& nodes) const {
    return static_cast<double>(pages_on(nodes)) / static_cast<double>(total_pages(observed_.pages.pages));
  }

  [[nodiscard]] NodeSet nodes_of_workers() const {
    CpuSet cpus;
    for (const ObservedThread* thread : working_) cpus = cpus | *thread->actual;
    return memory_near(topology_, cpus);
  }

  void find_misplaced_pages() {
    if (!has_pages_to_judge() || working_.empty()) return;
    NodeSet holders;
    for (const auto& entry : observed_.pages.pages) holders.insert(entry.first);
    const NodeSet homes = nodes_of_workers();
    const NodeSet remote = holders - homes;
    if (share_on(remote) <= 0.5) return find_uneven_pages(homes);
    const std::uint64_t remote_bytes = pages_on(remote) * page_size_bytes();
    findings_.push_back(
        {FindingKind::remote_pages,
         text("most pages ({}) are on {}, where no thread runs; {}", Cell::percent(share_on(remote)).shown,
              name_ids("node", remote), remedies_->for_remote_pages(homes, remote_bytes))});
  }

  /// Serial initialisation leaves the pages beside the main thread, so that some thread does run there.
  void find_uneven_pages(const NodeSet& all_homes) {
    std::map<int, double> threads_on;
    double placed = 0;
    for (const ObservedThread* thread : working_) {
      const NodeSet homes = memory_near(topology_, *thread->actual);
      if (homes.size() != 1) continue;
      ++threads_on[*homes.begin()];
      ++placed;
    }
    NodeSet starved;
    for (const auto& [node, count] : threads_on) {
      if (share_on({node}) < count / placed / 4) starved.insert(node);
    }
    if (starved.empty()) return;
    const int fullest =
        std::ranges::max_element(observed_.pages.pages, {}, &PagesByNode::value_type::second)->first;
    findings_.push_back(
        {FindingKind::uneven_pages,
         text("{} of the pages are on node {} and {} on {}, although threads run there too; {}",
              Cell::percent(share_on({fullest})).shown, fullest, Cell::percent(share_on(starved)).shown,
              name_ids("node", starved), remedies_->for_uneven_pages(all_homes))});
  }

  /// Balancing mends a bad first touch in the end, so the pages' last places do not show it.
  void find_migrations() {
    const auto migrated = static_cast<std::uint64_t>(observed_.migrated_pages.value.value_or(0));
    const std::uint64_t pages = total_pages(observed_.pages.pages);
    if (migrated * page_size_bytes() < least_judged_bytes || migrated < pages / 10 || working_.empty())
      return;
    const bool has_floated =
        std::ranges::count(findings_, FindingKind::floating_thread, &PlacementFinding::kind) > 0;
    findings_.push_back(
        {FindingKind::migrated_pages,
         text("automatic NUMA balancing moved {} of pages to the threads that used them; {}",
              Cell::memory_size(migrated * page_size_bytes()).shown,
              has_floated ? "pin the threads that float, so that their pages need not follow them"
                          : remedies_->for_migrated_pages(nodes_of_workers()))});
  }

  void find_overrides() {
    Threads overridden;
    for (const ObservedThread& thread : observed_.threads) {
      if (thread.is_overridden && thread.intended && thread.actual) overridden.push_back(&thread);
    }
    if (overridden.empty()) return;
    const ObservedThread& first = *overridden.front();
    findings_.push_back(
        {FindingKind::overridden,
         text("the program or another tool overrode the pinning of {}: {} has {} in place of {}; "
              "switch off the program's own binding, or {}",
              name_threads(overridden), first.tid, name_ids("CPU", *first.actual), first.intended->to_list(),
              observed_.is_under_perfctr ? "use -c, which does not pin" : "run it without pin")});
  }

  const ObservedPlacement& observed_;
  const Topology& topology_;
  std::map<pid_t, int> threads_in_;
  Threads busy_;
  Threads working_;  ///< Busy, or meant to be.
  std::optional<Remedies> remedies_;
  std::vector<PlacementFinding> findings_;
};

}  // namespace

std::vector<PlacementFinding> placement_findings(const ObservedPlacement& observed,
                                                 const Topology& topology) {
  return PlacementChecker(observed, topology).findings();
}

}  // namespace numawise
