#pragma once

#include "affinity/cpu_choice.hpp"
#include "affinity/launcher.hpp"
#include "affinity/rank_layout.hpp"

// Dividing a machine's cores and GPUs among the ranks of a job.
namespace numawise {

/// --ranks and its companions.
struct RankOptions {
  std::optional<std::string> layout{};
  bool gpus = false;
  std::optional<std::size_t> local_size{};
  double timeout_seconds = 10;
  bool oversubscribe = false;
};

/// Null outside a launcher. `local_size` supplies what the launcher does not say.
std::optional<RankIdentity> own_rank(const RankOptions& options);

struct NodePlan {
  Topology topology;
  std::vector<CpuList> lists{};  ///< By local rank.
  /// In a plan with --gpus that is only printed: each rank's variables.
  std::vector<Environment> gpu_variables{};
};

/// For `local_size` ranks that no launcher has bound. Needs a layout.
NodePlan plan_unbound_ranks(const RankOptions& options, const TopologySource& source,
                            const Messages& messages);

struct RankPlace {
  RankIdentity identity;
  NodePlan node;

  [[nodiscard]] ChosenCpus chosen() const { return {node.topology, node.lists.at(identity.local_rank)}; }
};

/// Meets this machine's other ranks, plans for all, and with `gpus` sets this process's variables. Null
/// without a layout.
std::optional<RankPlace> take_rank_place(const RankOptions& options, const Messages& messages);

/// As in "start mpirun with --bind-to none". Empty unless that would give this rank more CPUs of its own.
std::string unbinding_advice(const RankOptions& options, const Topology& topology);

}  // namespace numawise
