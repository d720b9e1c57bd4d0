#pragma once

#include <functional>

#include "affinity/launcher.hpp"
#include "base/error.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// What a launcher's own binding keeps from a rank.
struct LauncherBinding {
  CpuSet unbound_cpus;  ///< What the rank would have without it.
  std::string remedy;   ///< As in "start mpirun with --bind-to none".

  /// `error`, with the remedy added if `retry_unbound` runs without an error.
  [[nodiscard]] Error advise(const Error& error, const std::function<void()>& retry_unbound) const;
};

/// Null unless this process has fewer CPUs than its launcher, and nothing shows that another did that.
/// `topology` is this machine's.
std::optional<LauncherBinding> launcher_binding(const RankIdentity& identity, const Topology& topology);

/// The same for this process, if it is a rank. Unless it `has_rank_layout`, the remedy asks for one.
std::optional<LauncherBinding> launcher_binding(const Topology& topology, bool has_rank_layout);

}  // namespace numawise
