#pragma once

#include "affinity/audit.hpp"
#include "affinity/ranks.hpp"

namespace numawise {

/// What --verify learns about the other ranks on this node.
class Neighbours {
 public:
  /// Without a plan for all ranks, it meets the others now, which is when they are sure to be there.
  Neighbours(const RankOptions& options, const std::optional<RankPlace>& place, const CpuList& own_cpus,
             const Messages& messages);

  [[nodiscard]] const std::optional<RankIdentity>& identity() const { return identity_; }

  /// Cores on which both this rank and another had threads. Ranks that end together compare what the kernel
  /// showed; otherwise the others' lists stand for them.
  [[nodiscard]] std::vector<Finding> shared_cores(const Audit& audit, const Topology& topology,
                                                  bool has_ended_well) const;

 private:
  std::optional<RankIdentity> identity_;
  std::vector<CpuSet> intended_;
};

}  // namespace numawise
