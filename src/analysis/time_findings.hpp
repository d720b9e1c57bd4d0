#pragma once

#include "analysis/time_evidence.hpp"
#include "recording/finding.hpp"

namespace numawise {

/// serial_time, imbalance, lock_contention and short_regions.
std::vector<Finding> time_findings(const TimeEvidence& evidence);

}  // namespace numawise
