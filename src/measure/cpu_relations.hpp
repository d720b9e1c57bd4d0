#pragma once

#include <string>
#include <vector>

#include "topology/topology.hpp"

namespace numawise {

/// The closest thing that two CPUs have in common, nearest first.
enum class Relation { same_cpu, smt_siblings, shared_cache, same_socket, other_socket };

/// "smt-siblings", "other-socket".
std::string name_of(Relation relation);

/// Where a CPU sits. Threads that are equal in a member share that part of the machine.
struct CpuPlace {
  int cpu = 0;
  int core = 0;
  int cache = 0;  ///< Its last-level cache. A CPU that reports none shares it with no other core.
  int numa = no_node;
  int socket = 0;
};

std::vector<CpuPlace> places_of(const Topology& topology, const CpuList& cpus);

Relation relation_of(const CpuPlace& a, const CpuPlace& b);

/// The first two entries of the list that are related so; empty if there are none.
CpuList first_pair(const Topology& topology, const CpuList& cpus, Relation relation);

/// Why first_pair() found none: either the machine has none, or the list leaves them out.
std::string why_no_pair(const Topology& topology, Relation relation);

/// The first entry of each core, in the order of the list.
CpuList one_per_core(const Topology& topology, const CpuList& cpus);

/// The entries in the best-filled part of one kind, such as &CpuPlace::socket. The earliest wins a tie.
CpuList largest_group(const Topology& topology, const CpuList& cpus, int CpuPlace::*part);

}  // namespace numawise
