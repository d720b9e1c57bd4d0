#include "affinity/pinned_command.hpp"

#include "affinity/observe.hpp"
#include "affinity/program_check.hpp"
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

/// What --verify learns about the other ranks on this machine.
class OtherRanks {
 public:
  /// Without a plan for all ranks, it asks the others now, which is when they are sure to be there.
  OtherRanks(const RankOptions& options, const std::optional<RankPlace>& place, const CpuList& own_cpus,
             const Messages& messages)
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

  [[nodiscard]] const std::optional<RankIdentity>& identity() const { return identity_; }

  /// Cores on which both this rank and another had threads. Ranks that end together compare what Linux
  /// showed; otherwise the others' CPU lists stand for them.
  [[nodiscard]] std::optional<PlacementFinding> shared_cores(const ObservedPlacement& observed,
                                                             const Topology& topology,
                                                             bool has_ended_well) const {
    if (intended_.size() < 2) return std::nullopt;
    const std::size_t own = identity_->local_rank;
    CpuSet used;
    for (const ObservedThread& thread : observed.threads) {
      if (thread.role != ObservedThread::Role::helper) used = used | thread.actual.value_or(intended_[own]);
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
    if (others.empty()) return std::nullopt;
    return PlacementFinding{PlacementFinding::Kind::ranks_share_core,
                            text("local rank {} shares a core with local rank {}, on CPU {}; give each rank "
                                 "its own with --ranks auto, or start fewer",
                                 own, others.to_list(), (whole_cores(topology, shared) & used).to_list())};
  }

 private:
  std::optional<RankIdentity> identity_;
  std::vector<CpuSet> intended_;
};

/// Plans the pinning, and sets the memory policy that the command will inherit.
PinPlan prepare_command(PinnedCommand& request, const ChosenCpus& chosen, const Messages& messages) {
  request.pinning.cpus = chosen.cpus;
  PinPlan plan = plan_pinning_for(request.command.front(), request.pinning, messages);
  prepare_memory(request.memory, chosen.topology, chosen.cpus, messages);
  return plan;
}

}  // namespace

void exec_pinned(PinnedCommand request, const Messages& messages) {
  ChosenCpus chosen;
  if (const std::optional<RankPlace> place = take_rank_place(request.ranks, messages)) {
    chosen = place->chosen();
  } else if (request.memory != MemoryRequest()) {
    chosen = choose_cpus(request.cpus, messages);
  } else {
    chosen.cpus = choose_cpus_quickly(request.cpus, messages);
  }
  apply_pin_plan(prepare_command(request, chosen, messages));
  throw exec_error(request.command, exec_command(request.command));
}

VerifiedRun run_verified(PinnedCommand request, const Messages& messages) {
  const std::optional<RankPlace> place = take_rank_place(request.ranks, messages);
  const ChosenCpus chosen = place ? place->chosen() : choose_cpus(request.cpus, messages);
  const OtherRanks others(request.ranks, place, chosen.cpus, messages);
  Channel channel(std::set<NumawiseSection>{SECTION_THREADS});
  request.pinning.thread_file = channel.path();
  Child child(request.command, prepare_command(request, chosen, messages));
  auto [observed, end] = observe_command(child, request.pinning, channel);
  observed.was_swept = request.memory.sweep;
  observed.is_rank = place || (others.identity() && others.identity()->local_size > 1U);
  observed.launcher_remedy = unbinding_advice(request.ranks, chosen.topology);
  const auto shared = others.shared_cores(observed, chosen.topology, end.wait_status == 0);
  std::vector<PlacementFinding> findings = placement_findings(observed, chosen.topology);
  if (shared) findings.push_back(*shared);
  return {{chosen.topology, std::move(observed), std::move(findings), others.identity()}, end.wait_status};
}

}  // namespace numawise
