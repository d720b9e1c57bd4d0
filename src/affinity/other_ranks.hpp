#pragma once

#include "affinity/observed_placement.hpp"
#include "affinity/ranks.hpp"

namespace numawise {

/// What --verify learns about the other ranks on this machine.
class OtherRanks {
 public:
  /// `rank_lists` are those of --ranks. Without them, it asks the others for their CPUs now, which is when
  /// they are sure to be there.
  OtherRanks(const RankOptions& options, const std::vector<CpuList>& rank_lists, const CpuSet& own_cpus,
             const Messages& messages);

  [[nodiscard]] const std::optional<RankIdentity>& identity() const { return identity_; }

  /// Cores on which both this rank and another had threads. Ranks that end together compare what Linux
  /// showed; otherwise the others' CPUs at the start stand for them.
  [[nodiscard]] std::optional<PlacementFinding> shared_cores(const ObservedPlacement& observed,
                                                             const Topology& topology,
                                                             bool has_ended_well) const;

 private:
  std::optional<RankIdentity> identity_;
  std::vector<CpuSet> intended_;
};

}  // namespace numawise
