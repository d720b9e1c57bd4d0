#include "solvers/policy.hpp"

#include "base/format.hpp"
#include "schedule/openmp.hpp"
#include "schedule/tbb.hpp"

namespace numawise {

bool RunPolicy::has_order() const {
  return runtime != Runtime::tbb && schedule != Schedule::fixed && schedule != Schedule::weighted &&
         schedule != Schedule::pattern;
}

bool RunPolicy::has_partitioner() const {
  return runtime == Runtime::tbb && (schedule == Schedule::tasks || schedule == Schedule::queues);
}

std::string RunPolicy::conflict() const {
  if (allows_balancing && !placement.nodes.empty())
    return "NUMA balancing never moves pages under " + placement.name();
  if (runtime != Runtime::tbb) return "";
  if (schedule == Schedule::weighted || schedule == Schedule::guided || schedule == Schedule::pattern)
    return text("TBB has no {} schedule", schedule_name());
  if (has_cyclic_init) return "TBB has no cyclic initialisation";
  if (schedule == Schedule::queues && steal == Steal::off)
    return "TBB may leave a domain without threads, so it needs stealing";
  return "";
}

std::string RunPolicy::obstacle() const {
  if (!conflict().empty() || runtime == Runtime::native) return conflict();
  return runtime == Runtime::openmp ? OpenMpTeam::obstacle() : TbbTeam::obstacle();
}

}  // namespace numawise
