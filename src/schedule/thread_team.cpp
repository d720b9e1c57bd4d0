// numawise/team.hpp, on top of Team.

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "include/numawise/team.hpp"
#include "schedule/barrier.hpp"
#include "schedule/team.hpp"

namespace numawise {

struct ThreadTeam::State {
  explicit State(CpuList its_cpus) : barrier(its_cpus.size()), cpus(std::move(its_cpus)), team(cpus) {}

  SpinBarrier barrier;
  CpuList cpus;
  Team team;
};

ThreadTeam::ThreadTeam(const std::vector<int>& cpus) {
  for (const int cpu : cpus) {
    if (cpu < 0 || cpu >= max_cpus) throw Error(text("there is no CPU {}", cpu));
  }
  state_ = std::make_unique<State>(cpus.empty() ? own_affinity().ids() : cpus);
}

ThreadTeam::~ThreadTeam() = default;

const std::vector<int>& ThreadTeam::cpus() const { return state_->cpus; }
void ThreadTeam::run(const std::function<void(std::size_t)>& job) { state_->team.run(job); }
void ThreadTeam::barrier() { state_->barrier.arrive_and_wait(); }

ParallelLoop ThreadTeam::static_loop() {
  return [this](std::size_t count, const auto& part) {
    run([&](std::size_t member) {
      part(static_border(count, member, size()), static_border(count, member + 1, size()));
    });
  };
}

ParallelLoop ThreadTeam::loop_between(std::vector<std::size_t> borders) {
  if (borders.size() != size() + 1 || borders.front() != 0 || !std::ranges::is_sorted(borders))
    throw Error(text("a team of {} needs {} borders that rise from 0", size(), size() + 1));
  return [this, borders = std::move(borders)](std::size_t count, const auto& part) {
    if (count != borders.back()) throw Error(text("the borders end at {}, not at {}", borders.back(), count));
    run([&](std::size_t member) { part(borders[member], borders[member + 1]); });
  };
}

}  // namespace numawise
