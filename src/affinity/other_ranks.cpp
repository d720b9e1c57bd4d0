#include "affinity/other_ranks.hpp"

#include "affinity/rank_exchange.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

/// The CPUs of all cores that the set touches.
CpuSet whole_cores(const Topology& topology, const CpuSet& cpus) {
  const IdSet cores = topology.cores_of(cpus);
  CpuSet all;
  for (const Cpu& cpu : topology.cpus) {
    if (cores.contains(cpu.core)) all.insert(cpu.id);
  }
  return all;
}

/// Linux keeps unpinned threads apart, so of a launch that is only watched, just the bound ones count.
CpuSet cpus_claimed(const ObservedPlacement& observed, const Topology& topology, const CpuSet& intended) {
  CpuSet used;
  for (const ObservedThread& thread : observed.threads) {
    const CpuSet cpus = thread.actual.value_or(intended);
    const bool counts = observed.is_watch_only
                            ? is_busy(thread.cpu_seconds, 0) && topology.cores_of(cpus).size() == 1
                            : thread.role != ObservedThread::Role::helper;
    if (counts) used = used | cpus;
  }
  return used;
}

}  // namespace

OtherRanks::OtherRanks(const RankOptions& options, const std::vector<CpuList>& rank_lists,
                       const CpuSet& own_cpus, const Messages& messages)
    : identity_(own_rank(options)), intended_(rank_lists.begin(), rank_lists.end()) {
  if (!identity_ || !intended_.empty()) return;
  try {
    if (identity_->local_size <= identity_->local_rank || identity_->local_size > std::size_t{max_cpus})
      throw Error("their number is not known", "add --local-size N");
    intended_ = gather_sets(*identity_, "lists", own_cpus, options.timeout_seconds);
  } catch (const Error& error) {
    messages.warn(text("this rank is not checked against the others: {}", error.what()));
  }
}

std::optional<PlacementFinding> OtherRanks::shared_cores(const ObservedPlacement& observed,
                                                         const Topology& topology,
                                                         bool has_ended_well) const {
  if (intended_.size() < 2) return std::nullopt;
  const std::size_t own = identity_->local_rank;
  const CpuSet used = cpus_claimed(observed, topology, intended_[own]);
  std::vector<CpuSet> at_start = intended_;
  for (CpuSet& cpus : at_start) {
    if (observed.is_watch_only && topology.cores_of(cpus).size() > 1) cpus = {};
  }
  std::vector<CpuSet> all;
  try {
    // The launcher must hear of a failure at once.
    constexpr double patience_seconds = 2;
    all = has_ended_well ? gather_sets(*identity_, "used", used, patience_seconds) : at_start;
  } catch (const Error&) {
    all = at_start;
  }
  // With more ranks than cores, a user's own launch line means them to be SMT siblings.
  const std::size_t cores = topology.cores_of(topology.online_cpus() - topology.outside_cpuset).size();
  const CpuSet taken = observed.is_watch_only && all.size() > cores ? used : whole_cores(topology, used);
  IdSet others;
  CpuSet shared;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (rank == own || (all[rank] & taken).empty()) continue;
    others.insert(static_cast<int>(rank));
    shared = shared | (all[rank] & taken);
  }
  if (others.empty()) return std::nullopt;
  return PlacementFinding{PlacementFinding::Kind::ranks_share_core,
                          text("local rank {} shares a core with local rank {}, on CPU {}; give each rank "
                               "its own with {}--ranks auto, or start fewer",
                               own, others.to_list(), (whole_cores(topology, shared) & used).to_list(),
                               observed.is_watch_only ? "pin " : "")};
}

}  // namespace numawise
