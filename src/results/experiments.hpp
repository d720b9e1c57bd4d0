#pragma once

#include "measure/experiment.hpp"

namespace numawise {

/// In the order of bench -h.
std::vector<const ExperimentDefinition*> all_experiments();

/// Why a document's points are not to be trusted: the run was cut short, a check failed, or they have
/// warnings.
std::vector<std::string> doubts_about_points(const Value& document);

/// The view of a document of results, fresh or saved, with its summary and doubts. The data holds only what
/// the view has concluded. Null for another kind of document, or an unknown experiment.
std::optional<Report> experiment_report(const Value& document);

}  // namespace numawise
