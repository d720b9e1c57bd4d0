#pragma once

#include "base/messages.hpp"
#include "topology/load.hpp"

// From the user's CPU expression to a list of CPUs on a machine.
namespace numawise {

struct CpuRequest {
  std::optional<std::string> expression{};  ///< Null: all allowed CPUs, cores first.
  /// What the expression needs is loaded too, even if the source leaves it out.
  TopologySource source{};
  bool oversubscribe = false;    ///< Lets an E: expression use a CPU again.
  bool reads_as_likwid = false;  ///< See with_own_cpus_by_number().
};

struct ChosenCpus {
  Topology topology;
  CpuList cpus;
};

/// If the expression does not fit because mpirun or srun has bound this process, the error says so.
ChosenCpus choose_cpus(const CpuRequest& request, const Messages& messages);

/// The same CPUs on this machine, for a caller that needs no topology. Reads only what the expression needs.
CpuList choose_cpus_quickly(CpuRequest request, const Messages& messages);

}  // namespace numawise
