#pragma once

#include "common/job_report.hpp"

namespace numawise {

/// --report: merges the files that the command line names. Returns the exit status.
inline int report_job(const Tool& tool, const Output& output) {
  return report_job(tool, output, tool.arguments().command);
}

}  // namespace numawise
