#pragma once

#include "arrays/allocation_sites.hpp"

namespace numawise {

/// Why figures may be missing from a run's rows. Each is empty if nothing was in the way.
struct MissingFigures {
  std::string faults{};
  std::string nodes{};
};

/// Names the sites and merges those of one line. It fills the record's allocations, stretches and row_of_key.
/// `access_seconds` is the time of all samples at memory accesses.
void make_rows(const AllocationSites& sites, const CallStacks& stacks, Symbols& symbols,
               const MissingFigures& missing, double access_seconds, AccessRecord& record);

}  // namespace numawise
