#include "bench/sample_counters.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "counters/view.hpp"

namespace numawise {

void CountedGroups::add_to(Value::Object& members) const {
  if (!groups.empty()) members.emplace_back("groups", to_value(groups));
}

void CountedGroups::add_to(std::vector<Block>& blocks) const { add_group_tables(blocks, groups, columns); }

SampleCounters::SampleCounters(const std::vector<Group>& groups, const Topology& topology,
                               const CpuList& cpus)
    : topology_(topology), groups_(groups) {
  CpuList columns;
  for (const int cpu : cpus) {
    if (std::ranges::count(columns, cpu) == 0) columns.push_back(cpu);
  }
  counted_.columns = Columns(columns, topology);
  for (const Group& group : groups) each_alone_.push_back({group});
}

Sampling SampleCounters::around(Sampling sampling) {
  if (groups_.empty()) return sampling;
  sampling.before_samples = [this](const std::vector<pid_t>& threads) {
    raise_descriptor_limit();
    for (const std::vector<Group>& group : each_alone_)
      rotations_.emplace_back(kernel_, Target{threads}, group, counted_.columns, false);
    for (Rotation& rotation : rotations_) rotation.start(monotonic_seconds());
  };
  sampling.after_samples = [this] {
    for (Rotation& rotation : rotations_) rotation.finish(monotonic_seconds());
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      counted_.groups.push_back(
          evaluate_group(groups_[i], rotations_[i].total(0), counted_.columns, machine_constants(topology_)));
    }
    rotations_.clear();
  };
  return sampling;
}

}  // namespace numawise
