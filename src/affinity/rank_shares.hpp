#pragma once

#include <span>
#include <vector>

#include <cstdint>
#include <map>
#include "topology/topology.hpp"

// Dividing cores and GPUs among ranks.
namespace numawise {

/// A core, with those of its CPUs that may be used.
struct Core {
  int id = 0;
  CpuList cpus{};
  int socket = 0;
  int numa = 0;
  int cache = 0;  ///< Its last-level cache, or the part of that on its node.
};
using Cores = std::vector<Core>;

/// In compact order, with each node's and each cache's cores together.
Cores cores_in(const Topology& topology, const CpuSet& cpus);

/// Neighbouring cores in nearly equal shares. There must be no more ranks than cores.
std::vector<Cores> split_evenly(const Cores& cores, std::size_t ranks);

/// The same, but spread over sockets, nodes and caches. A rank gets several nodes or caches only if every
/// rank can have as many.
std::vector<Cores> spread_over_machine(const Cores& cores, std::size_t ranks);

/// For more ranks than cores: one CPU each, cores first, and round again if there are more ranks than CPUs.
std::vector<CpuList> deal_cpus(const Cores& cores, std::size_t ranks);

/// For ranks whose masks overlap in any way: cores that no other has, as evenly as the masks allow. Empty if
/// some rank would go without.
std::vector<Cores> match_cores(const std::vector<Cores>& allowed);

/// The first CPU of each core, and then siblings until there are `threads`.
CpuList thread_list(const Cores& cores, std::size_t threads);

/// From a rank's CPUs to a device beside `near_cpus`: the NUMA distance between the nearest of their nodes.
/// Of equal sums, that with more ranks on their device's own CPUs, or else on its socket, costs less.
std::int64_t cost_of_reaching(const Topology& topology, const CpuSet& cpus, const CpuSet& near_cpus);

/// The places that one rank may take, each with its cost. Never empty.
using PlaceCosts = std::map<std::size_t, std::int64_t>;

/// `each` different places below `places` for each rank, rank after rank. The loads are as even as the ranks'
/// choices allow, and among such assignments the sum of the costs is least. Ties go to the lower place. Every
/// rank must have enough choices.
std::vector<std::size_t> assign_evenly(const std::vector<PlaceCosts>& ranks, std::size_t places,
                                       std::size_t each = 1);

}  // namespace numawise
