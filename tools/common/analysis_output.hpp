#pragma once

#include "analysis/analysis.hpp"
#include "common/output.hpp"

namespace numawise {

/// Takes the formats of an analysis: the usual three, HTML and folded stacks.
Output analysis_output(const Tool& tool);

void write_analysis(const Output& output, const Analysis& analysis);

}  // namespace numawise
