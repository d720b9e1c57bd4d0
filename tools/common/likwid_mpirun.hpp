#pragma once

#include "common/tool.hpp"

// likwid-mpirun: the site's launcher, with pin or perfctr in front of each rank.
namespace numawise {

void use_mpirun_options(Usage& usage);
/// Returns the job's status.
int run_mpirun(const Tool& tool);

}  // namespace numawise
