#pragma once

#include "counters/group.hpp"
#include "report/report.hpp"

// What perfctr can say without running anything.
namespace numawise {

Report groups_listing();
/// Opens each event once, to say whether this user can count it here.
Report events_listing();
Report groups_explanation(const std::vector<Group>& groups);
Report plan_listing(const std::vector<Group>& groups, const CpuList& cpus);

}  // namespace numawise
