#pragma once

#include "affinity/pin_plan.hpp"
#include "topology/topology.hpp"

// Which network cards a job's messages can take, and which of them each rank gets.
namespace numawise {

struct NetworkCard {
  std::string name;
  CpuSet near_cpus;
  /// What makes UCX, libfabric and NCCL use only this card.
  Environment variables{};
};

/// The cards of the machine's best network: InfiniBand, Omni-Path or Slingshot, else Ethernet with RDMA, else
/// plain Ethernet. If the machine `is_live`, only those with a link, and of them only the fastest. A list in
/// UCX_NET_DEVICES limits the choice. Throws if none is left.
std::vector<NetworkCard> usable_network_cards(const Topology& topology, bool is_live,
                                              const Environment& environment);

/// For each rank, the nearest card. Ranks take turns among cards that are equally near.
std::vector<NetworkCard> plan_network_cards(const Topology& topology, const std::vector<CpuList>& ranks,
                                            const std::vector<NetworkCard>& cards);

}  // namespace numawise
