#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "base/messages.hpp"
#include "memory/placement.hpp"

// First touch is set as an explicit policy too. That overrides a policy inherited from numactl, and keeps
// automatic NUMA balancing away from the pages.
namespace numawise {

/// The kernel reads one bit fewer than it is told.
constexpr int node_mask_bits = max_numa_nodes + 1;

struct KernelPolicy {
  int mode = 0;
  std::array<unsigned long, max_numa_nodes / 64 + 1> mask{};
};

/// For the pages of a range that have not been touched yet. The range must start on a page boundary.
void set_range_policy(std::span<std::byte> range, const Placement& placement);

/// Leaves a range to the process's policy again, and so to automatic NUMA balancing.
void reset_range_policy(std::span<std::byte> range);

/// For all that this process, its threads and the programs that it starts touch from now on.
void set_process_policy(const Placement& placement);

/// Goes back to the kernel's default, which is first touch with automatic NUMA balancing if that is on.
void reset_process_policy();

/// Whether automatic NUMA balancing leaves this thread's pages alone.
bool is_exempt_from_balancing();

/// Exempts the calling thread while it lives. Safe in a signal handler.
class BalancingPause {
 public:
  BalancingPause();
  BalancingPause(const BalancingPause&) = delete;
  BalancingPause& operator=(const BalancingPause&) = delete;
  ~BalancingPause();

 private:
  KernelPolicy before_;
};

/// The nodes that have memory which the cpuset lets this process use.
NodeSet usable_memory_nodes();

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
