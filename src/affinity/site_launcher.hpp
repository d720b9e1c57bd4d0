#pragma once

#include <optional>

#include "affinity/launch.hpp"

// Finding the site's mpirun or srun, and its words for a job whose ranks bind themselves.
namespace numawise {

struct LaunchRequest {
  std::optional<std::string> mpi{};  ///< slurm, openmpi, intelmpi, mvapich2 or mpich; null to find out.
  std::optional<std::size_t> ranks{};
  std::optional<std::size_t> ranks_per_node{};
  std::optional<std::string> hostfile{};  ///< Null for that of the batch system, if it has one.
  bool oversubscribe = false;
  Command options{};  ///< The user's own, for the launcher.
};

/// Up to the program. Without `ranks`, each host gets `ranks_per_node`.
Command launcher_command(const LaunchRequest& request);

}  // namespace numawise
