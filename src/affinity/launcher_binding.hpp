#pragma once

#include "affinity/launcher.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// What a launcher's own binding keeps from a rank.
struct LauncherBinding {
  CpuSet unbound_cpus;  ///< What the rank would have without it.
  std::string remedy;   ///< As in "start mpirun with --bind-to none".
};

/// Null unless this process has fewer CPUs than its launcher, and nothing shows that another did that.
/// `topology` is this machine's.
std::optional<LauncherBinding> launcher_binding(const RankIdentity& identity, const Topology& topology);

}  // namespace numawise
