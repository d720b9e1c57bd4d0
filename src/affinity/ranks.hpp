#pragma once

#include "affinity/cpu_choice.hpp"
#include "affinity/launcher.hpp"
#include "affinity/rank_devices.hpp"
#include "affinity/rank_layout.hpp"

// Dividing a machine's cores, GPUs and network cards among the ranks of a job.
namespace numawise {

/// --ranks and its companions.
struct RankOptions {
  std::optional<std::string> layout{};
  bool gpus = false;
  std::optional<std::size_t> gpus_per_rank{};  ///< It implies `gpus`.
  bool nics = false;
  std::optional<std::size_t> local_size{};
  double timeout_seconds = 10;
  bool oversubscribe = false;

  [[nodiscard]] bool chooses_gpus() const { return gpus || gpus_per_rank; }
};

/// Null outside a launcher. `local_size` supplies what the launcher does not say.
std::optional<RankIdentity> own_rank(const RankOptions& options);

struct NodePlan {
  Topology topology;
  std::vector<CpuList> lists{};  ///< By local rank.
  /// By local rank. In a running job, only this rank's have the variables for its GPUs.
  std::vector<RankDevices> devices{};
};

/// For `local_size` ranks that no launcher has bound. Needs a layout.
NodePlan plan_unbound_ranks(const RankOptions& options, const TopologySource& source,
                            const Messages& messages);

struct RankPlace {
  RankIdentity identity;
  NodePlan node;

  [[nodiscard]] ChosenCpus chosen() const { return {node.topology, node.lists.at(identity.local_rank)}; }
  [[nodiscard]] const RankDevices& devices() const { return node.devices.at(identity.local_rank); }
};

/// Meets this machine's other ranks, plans for all, and sets this process's variables for its devices. Null
/// without a layout.
std::optional<RankPlace> take_rank_place(const RankOptions& options, const Messages& messages);

/// As in "start mpirun with --bind-to none". Empty unless that would give this rank more CPUs of its own.
std::string unbinding_advice(const RankOptions& options, const Topology& topology);

}  // namespace numawise
