#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include <functional>
#include "affinity/pin_plan.hpp"
#include "base/error.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Where this process stands in a parallel job, as its launcher says.
struct RankIdentity {
  std::string launcher;
  std::string local_rank_variable;
  std::size_t local_rank = 0;
  std::optional<std::size_t> local_size{};  ///< Flux does not say for a job on several machines.
  std::optional<std::size_t> rank{};
  std::optional<std::size_t> size{};
  std::string job{};  ///< Tells this launch from others on the machine; empty if no variable does.

  static void map_json(auto& json, auto& self) {
    json("launcher", self.launcher);
    json("rank", self.rank);
    json("size", self.size);
    json("local_rank", self.local_rank);
    json("local_size", self.local_size);
  }
};

/// Null outside a launcher. An MPI's own launcher comes before a batch system's, whose variables its ranks
/// inherit from their daemon.
std::optional<RankIdentity> identify_rank(const Environment& environment);

/// Those in which the launchers give a rank's number on its machine, in the order in which they count.
std::vector<std::string> local_rank_variables();

/// The nearest ancestor of this process that is no rank itself. There may be scripts in between.
pid_t launcher_process(const RankIdentity& identity);

/// The entry for one node of a list such as "2(x3),1".
std::optional<std::size_t> tasks_on_node(std::string_view list, std::size_t node);

/// What a launcher's own binding keeps from a rank.
struct LauncherBinding {
  CpuSet unbound_cpus;  ///< What the rank would have without it.
  std::string remedy;   ///< As in "start mpirun with --bind-to none".

  /// `error`, with the remedy added if `retry_unbound` runs without an error.
  [[nodiscard]] Error advise(const Error& error, const std::function<void()>& retry_unbound) const;
};

/// Null unless this process is a rank that has fewer CPUs than its launcher, and nothing shows that another
/// did that. `topology` is this machine's. Unless the rank `has_rank_layout`, the remedy asks for one.
std::optional<LauncherBinding> launcher_binding(const Topology& topology, bool has_rank_layout);

}  // namespace numawise
