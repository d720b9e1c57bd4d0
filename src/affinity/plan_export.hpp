#pragma once

#include "affinity/ranks.hpp"

// A plan in the words of other tools, for jobs that do not start through pin.
namespace numawise {

/// `format` is omp, slurm (a value for srun --cpu-bind), rankfile (for Open MPI) or shell (a script that
/// starts each rank). It warns of devices that the format cannot select.
std::vector<std::string> export_plan(std::string_view format, const NodePlan& plan, const Messages& messages);

/// " NAME=value" for each variable that names a device.
std::string device_words(const RankDevices& devices);

}  // namespace numawise
