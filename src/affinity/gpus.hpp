#pragma once

#include "affinity/pin_plan.hpp"
#include "topology/topology.hpp"

// Which GPUs a rank may use, and which of them it gets.
namespace numawise {

/// A GPU, or a part of one that a program sees as a device.
struct VisibleGpu {
  std::string name;    ///< The same in every rank of the machine, however each numbers it.
  std::string bus_id;  ///< Empty if its place is unknown.
  /// What leaves this process's program only this GPU.
  Environment variables{};
};

/// Those of this machine that this process may open and that its variables list; perhaps none. All are of one
/// maker. Throws if the machine has no GPU at all.
std::vector<VisibleGpu> visible_gpus(const Topology& topology, const Environment& environment);
/// All of another machine's. Throws if it has none.
std::vector<VisibleGpu> all_gpus_of(const Topology& topology);

/// A rank's GPUs as one line for the other ranks, who need no variables, and back.
std::string gpus_as_line(const std::vector<VisibleGpu>& visible);
std::vector<VisibleGpu> gpus_from_line(std::string_view line);

/// For each rank, `each` of its visible GPUs. No GPU is shared while another that could take the load is
/// idle, and within that the sum of the NUMA distances is least. Throws if a rank sees too few.
std::vector<std::vector<VisibleGpu>> plan_gpus(const Topology& topology, const std::vector<CpuList>& ranks,
                                               const std::vector<std::vector<VisibleGpu>>& visible_by_rank,
                                               std::size_t each);

/// What leaves a program only these, of which there is at least one.
Environment variables_for(const std::vector<VisibleGpu>& gpus);
/// The GPUs that the variables list, in the runtime's own numbers.
std::optional<std::string> gpu_list_in(const Environment& environment);
/// Its domain, such as "G2", if its place is known.
std::string name_of_gpu(const Topology& topology, const VisibleGpu& gpu);

}  // namespace numawise
