#pragma once

#include "affinity/launcher.hpp"
#include "affinity/rank_layout.hpp"
#include "affinity/selection.hpp"
#include "common/machine.hpp"

// --ranks and its companions, the same in pin and perfctr.
namespace numawise {

void add_rank_options(Usage& usage);
/// Throws if they are given in a way that means nothing.
void check_rank_options(const Tool& tool);

/// Null outside a launcher. --local-size supplies what the launcher does not say.
std::optional<RankIdentity> own_rank(const Tool& tool);
double rank_timeout_seconds(const Tool& tool);

/// The "rank" member of a result.
Value rank_value(const RankIdentity& identity);

struct NodePlan {
  Topology topology;
  std::vector<CpuList> lists{};  ///< By local rank.
  /// In a plan with --gpus that is only printed: each rank's variables.
  std::vector<std::map<std::string, std::string>> gpu_variables{};
};

/// For --local-size ranks that no launcher has bound.
NodePlan plan_unbound_ranks(const Tool& tool);

struct RankPlace {
  RankIdentity identity;
  NodePlan node;

  [[nodiscard]] ChosenCpus chosen() const { return {node.topology, node.lists.at(identity.local_rank)}; }
};

/// Meets the node's other ranks, plans for all, and with --gpus sets this process's variables.
RankPlace take_rank_place(const Tool& tool);

/// As in "start mpirun with --bind-to none". Empty unless that would give this rank more CPUs of its own.
std::string unbinding_advice(const Tool& tool, const Topology& topology);

/// select_cpus(), whose error names the launcher's option where its binding is the cause.
CpuSelection select_cpus_advising(const Tool& tool, const CpuExpression& expression,
                                  const Topology& topology);

}  // namespace numawise
