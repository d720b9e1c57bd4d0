#include "memory/program_memory.hpp"

#include "base/error.hpp"
#include "memory/policy.hpp"
#include "memory/sweep.hpp"

namespace numawise {

std::optional<Placement> requested_placement(const MemoryRequest& options, const Topology& topology,
                                             const CpuList& cpus) {
  if (options.interleave) return Placement{PagePolicy::interleave, memory_near(topology, CpuSet(cpus))};
  if (options.membind) return Placement{PagePolicy::membind, memory_near(topology, CpuSet(cpus))};
  if (!options.policy) return std::nullopt;
  Placement placement = parse_placement(*options.policy, topology, CpuSet(cpus));
  if (placement.policy != PagePolicy::serial) return placement;
  throw Error("which thread touches memory first is up to the program",
              "for the same effect, use --mem preferred:NODE");
}

NodeSet memory_nodes(const std::optional<Placement>& placement, const Topology& topology,
                     const CpuList& cpus) {
  return placement && !placement->nodes.empty() ? placement->nodes : memory_near(topology, CpuSet(cpus));
}

void prepare_memory(const MemoryRequest& options, const Topology& topology, const CpuList& cpus,
                    const Messages& messages) {
  const std::optional<Placement> placement = requested_placement(options, topology, cpus);
  if (options.sweep) sweep_nodes(memory_nodes(placement, topology, cpus), messages);
  if (placement) {
    messages.detail("memory policy " + placement->name());
    // An explicit first-touch policy would switch off NUMA balancing too, which is a choice of its own.
    placement->policy == PagePolicy::first_touch ? reset_process_policy() : set_process_policy(*placement);
  }
  if (options.no_numa_balancing) exempt_from_balancing();
}

}  // namespace numawise
