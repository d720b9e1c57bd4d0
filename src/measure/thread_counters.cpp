#include "measure/thread_counters.hpp"

#include "base/clock.hpp"
#include "base/kernel_calls.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {

ThreadCounters::ThreadCounters(const std::vector<Group>& groups, const Topology& topology,
                               const CpuList& cpus)
    : columns_(cpus, topology), constants_(machine_constants(topology)) {
  for (const Group& group : groups) each_alone_.push_back({group});
}

void ThreadCounters::start(const std::vector<pid_t>& threads) {
  raise_descriptor_limit();
  Target target{threads};
  // The calling thread is pinned only while it takes part in the work.
  for (const pid_t thread : threads) {
    if (const std::optional<CpuSet> cpus = thread_affinity(thread); cpus && thread != own_thread_id())
      target.fixed_cpus[thread] = *cpus;
  }
  for (const std::vector<Group>& group : each_alone_)
    counters_.emplace_back(kernel_, target, group, columns_, false);
  for (Rotation& counter : counters_) counter.start(monotonic_seconds());
}

void ThreadCounters::stop() {
  for (Rotation& counter : counters_) counter.finish(monotonic_seconds());
  results_.clear();
  for (std::size_t i = 0; i < counters_.size(); ++i)
    results_.push_back(evaluate_group(each_alone_[i].front(), counters_[i].total(0), columns_, constants_));
  counters_.clear();
}

}  // namespace numawise
