#include "schedule/team.hpp"

#include <algorithm>

#include "base/thread_affinity.hpp"
#include "schedule/barrier.hpp"
#include "test.hpp"

namespace numawise {

TEST_CASE("each member runs on its own entry of the list") {
  const CpuSet allowed = own_affinity();
  const CpuList cpus{allowed.ids().back(), allowed.ids().front(), allowed.ids().back()};
  std::vector<CpuSet> masks(cpus.size());
  Team(cpus).run([&](std::size_t member) { masks[member] = own_affinity(); });
  for (std::size_t member = 0; member < cpus.size(); ++member) CHECK(masks[member] == CpuSet{cpus[member]});
  CHECK(own_affinity() == allowed);
}

TEST_CASE("failures reach the caller, and the team goes on") {
  CHECK_REFUSED(Team({max_cpus - 1}), "cannot bind to CPUs 8191");
  Team team({*own_affinity().begin()});
  CHECK_REFUSED(team.run([](std::size_t) { throw Error("from a member"); }), "from a member");
  CHECK(team.time([](std::size_t) {}) >= 0);
}

TEST_CASE("nobody passes the barrier early, even when threads share a CPU") {
  Team team(CpuList(3, *own_affinity().begin()));
  SpinBarrier barrier(team.size());
  std::vector<int> rounds(team.size());
  std::atomic<int> early = 0;
  team.run([&](std::size_t member) {
    for (int round = 1; round <= 100; ++round) {
      rounds[member] = round;
      barrier.arrive_and_wait();
      if (std::ranges::min(rounds) != round) ++early;
      barrier.arrive_and_wait();
    }
  });
  CHECK(early == 0);
}

}  // namespace numawise
