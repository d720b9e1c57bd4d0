#pragma once

#include "analysis/analysis.hpp"
#include "results/saved_file.hpp"

namespace numawise {

/// Throws, with a cause that begins with "it", if the document is too damaged to be shown.
Analysis analysis_from(const Value& document);

/// A figure from a file that is safe to add up: zero in place of one that is missing, negative or absurd.
double summable(double figure);

}  // namespace numawise
