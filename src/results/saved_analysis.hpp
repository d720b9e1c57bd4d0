#pragma once

#include "analysis/analysis.hpp"
#include "results/saved_file.hpp"

namespace numawise {

/// Whether the first of the files that is a result of numawise is an analysis. A pipe can be read only once,
/// so it is passed over.
bool are_analyses(std::span<const std::string> files);

/// Throws, with a cause that begins with "it", if the document is too damaged to be shown.
Analysis analysis_from(const Value& document);

/// A figure from a file that is safe to add up: zero in place of one that is missing, negative or absurd.
double summable(double figure);

}  // namespace numawise
