#pragma once

#include <string>
#include <vector>

#include "measure/cpu_relations.hpp"
#include "measure/latency.hpp"

namespace numawise {

/// Threads that have some part of the machine in common.
struct SyncTeam {
  std::string name;
  CpuList cpus{};
  std::string obstacle{};  ///< Why there are none.
};

/// A pair for each relation, from SMT siblings to two sockets.
std::vector<SyncTeam> plan_pairs(const Topology& topology, const CpuList& cpus);
/// A thread on each core of a cache, a NUMA node, a socket and the machine, and then on every CPU. One that
/// would be a pair or equal the one before is left out, but for the last.
std::vector<SyncTeam> plan_domains(const Topology& topology, const CpuList& cpus);

// A step is one barrier.
TimedResult measure_own_barrier(const CpuList& cpus, const Sampling& sampling);
TimedResult measure_openmp_barrier(const CpuList& cpus, const Sampling& sampling);

/// Each thread raises a counter of its own, which lies in the same cache line as the others' or far from
/// them. A step is one increment.
TimedResult measure_increments(const CpuList& cpus, bool shares_line, bool is_atomic,
                               const Sampling& sampling);

}  // namespace numawise
