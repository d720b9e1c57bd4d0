#pragma once

#include "common/output.hpp"

namespace numawise {

/// Merges the results of a job's ranks, from files or their directories. Returns the exit status.
int report_job(const Tool& tool, const Output& output, const std::vector<std::string>& paths);

/// Draws a job from the files of pin --verify. Returns the exit status.
int report_placements(const Tool& tool, const std::vector<std::string>& files);

/// Shows a saved analysis, or merges those of a job's ranks. Returns the exit status.
int report_analyses(const Tool& tool, const std::vector<std::string>& files);

/// Each of the two paths is an analysis, or the directory of a job's. Returns the exit status.
int report_difference(const Tool& tool, const std::string& before, const std::string& after);

}  // namespace numawise
