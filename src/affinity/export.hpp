#pragma once

#include <string>
#include <string_view>

#include "topology/topology.hpp"

// A CPU list in the words of other tools. Each takes it as the CPUs of one process.
namespace numawise {

/// The value of OMP_PLACES: "{1},{0}".
std::string openmp_places(const CpuList& cpus);

/// `format` is omp, slurm (a value for srun --cpu-bind) or rankfile (a line for Open MPI, which counts
/// cores).
std::string export_cpus(std::string_view format, const CpuList& cpus, const Topology& topology);

}  // namespace numawise
