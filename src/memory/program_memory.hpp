#pragma once

#include "base/messages.hpp"
#include "memory/placement.hpp"

// Where the memory of a user's program goes.
namespace numawise {

struct MemoryRequest {
  bool interleave = false;              ///< Over the nodes of the program's CPUs.
  bool membind = false;                 ///< To those nodes.
  std::optional<std::string> policy{};  ///< As parse_placement() reads it.
  bool no_numa_balancing = false;
  bool sweep = false;

  bool operator==(const MemoryRequest&) const = default;
};

/// Null if the options name no policy.
std::optional<Placement> requested_placement(const MemoryRequest& options, const Topology& topology,
                                             const CpuList& cpus);

/// The nodes that the placement names, or else those near the CPUs.
NodeSet memory_nodes(const std::optional<Placement>& placement, const Topology& topology,
                     const CpuList& cpus);

/// Sweeps if asked to, and sets the policy that a command will inherit.
void prepare_memory(const MemoryRequest& options, const Topology& topology, const CpuList& cpus,
                    const Messages& messages);

}  // namespace numawise
