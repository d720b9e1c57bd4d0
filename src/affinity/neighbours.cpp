#include "affinity/neighbours.hpp"

#include "affinity/rendezvous.hpp"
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

}  // namespace

Neighbours::Neighbours(const RankOptions& options, const std::optional<RankPlace>& place,
                       const CpuList& own_cpus, const Messages& messages)
    : identity_(own_rank(options)) {
  if (place) {
    for (const CpuList& list : place->node.lists) intended_.emplace_back(list);
    return;
  }
  if (!identity_) return;
  try {
    if (identity_->local_size <= identity_->local_rank || identity_->local_size > std::size_t{max_cpus})
      throw Error("their number is not known", "add --local-size N");
    intended_ = gather_sets(*identity_, "lists", CpuSet(own_cpus), options.timeout_seconds);
  } catch (const Error& error) {
    messages.warn(text("this rank is not checked against the others: {}", error.what()));
  }
}

std::vector<Finding> Neighbours::shared_cores(const Audit& audit, const Topology& topology,
                                              bool has_ended_well) const {
  if (intended_.size() < 2) return {};
  const std::size_t own = identity_->local_rank;
  CpuSet used;
  for (const AuditedThread& thread : audit.threads) {
    if (thread.role != AuditedThread::Role::helper) used = used | thread.actual.value_or(intended_[own]);
  }
  std::vector<CpuSet> all = intended_;
  try {
    // The launcher must hear of a failure at once.
    constexpr double patience_seconds = 2;
    if (has_ended_well) all = gather_sets(*identity_, "used", used, patience_seconds);
  } catch (const Error&) {
    all = intended_;
  }
  const CpuSet cores = whole_cores(topology, used);
  IdSet others;
  CpuSet shared;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (rank == own || (all[rank] & cores).empty()) continue;
    others.insert(static_cast<int>(rank));
    shared = shared | (all[rank] & cores);
  }
  if (others.empty()) return {};
  return {
      {"ranks_share_core", text("local rank {} shares a core with local rank {}, on CPU {}; give each rank "
                                "its own with --ranks auto, or start fewer",
                                own, others.to_list(), (whole_cores(topology, shared) & used).to_list())}};
}

}  // namespace numawise
