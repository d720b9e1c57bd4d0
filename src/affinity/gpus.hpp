#pragma once

#include "affinity/pin_plan.hpp"
#include "topology/topology.hpp"

// Which GPUs a rank may use, and which of them it gets.
namespace numawise {

/// A GPU, or a part of one that a program sees as a device.
struct OfferedGpu {
  std::string name;    ///< The same in every rank of the node, however each numbers it.
  std::string bus_id;  ///< Empty if its place is unknown.
  /// What leaves this process's program only this GPU.
  std::map<std::string, std::string> variables{};
};

/// Those of this machine that this process may open and that its variables list; perhaps none. All are of one
/// maker. Throws if the node has no GPU at all.
std::vector<OfferedGpu> gpus_offered_here(const Topology& topology, const Environment& environment);
/// All of another machine's. Throws if it has none.
std::vector<OfferedGpu> gpus_offered_on(const Topology& topology);

/// An offer as one line for the other ranks, who need no variables, and back.
std::string offer_line(const std::vector<OfferedGpu>& offer);
std::vector<OfferedGpu> parse_offer_line(std::string_view line);

/// For each rank, a position in its offer. No GPU is shared while another that could take the load is idle,
/// and within that the sum of the NUMA distances is least. Throws if a rank's offer is empty.
std::vector<std::size_t> plan_gpus(const Topology& topology, const std::vector<CpuList>& ranks,
                                   const std::vector<std::vector<OfferedGpu>>& offers);

}  // namespace numawise
