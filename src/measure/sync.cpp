#include "measure/sync.hpp"

#include <algorithm>
#include <array>

#include "measure/timed_loops.hpp"
#include "schedule/barrier.hpp"
#include "schedule/openmp.hpp"

namespace numawise {

std::vector<SyncTeam> plan_pairs(const Topology& topology, const CpuList& cpus) {
  std::vector<SyncTeam> teams;
  for (const Relation relation :
       {Relation::smt_siblings, Relation::shared_cache, Relation::same_socket, Relation::other_socket}) {
    SyncTeam& team = teams.emplace_back(SyncTeam{name_of(relation), first_pair(topology, cpus, relation)});
    if (team.cpus.empty()) team.obstacle = why_no_pair(topology, relation);
  }
  return teams;
}

std::vector<SyncTeam> plan_domains(const Topology& topology, const CpuList& cpus) {
  const CpuList cores = one_per_core(topology, cpus);
  std::vector<SyncTeam> teams{{"cache", largest_group(topology, cores, &Seat::cache)},
                              {"numa-node", largest_group(topology, cores, &Seat::numa)},
                              {"socket", largest_group(topology, cores, &Seat::socket)},
                              {"node", cores},
                              {"node-with-smt", cpus}};
  if (cpus.size() == cores.size()) teams.pop_back();
  // Of equal teams, the widest name says most.
  std::vector<SyncTeam> distinct;
  for (std::size_t i = 0; i < teams.size(); ++i) {
    const bool is_last = i + 1 == teams.size();
    if (is_last || (teams[i].cpus.size() > 2 && teams[i].cpus != teams[i + 1].cpus))
      distinct.push_back(teams[i]);
  }
  if (cpus.size() < 2) distinct = {{"node", {}, "a barrier needs two CPUs"}};
  return distinct;
}

TimedResult measure_own_barrier(const CpuList& cpus, const Sampling& sampling) {
  Team team(cpus);
  SpinBarrier barrier(cpus.size());
  const auto run = [&](std::size_t count, const Team::Job& afterwards) {
    return team.time(
        [&](std::size_t) {
          for (std::size_t passed = 0; passed < count; ++passed) barrier.arrive_and_wait();
        },
        afterwards);
  };
  return {take_samples({run, cpus.size()}, sampling)};
}

TimedResult measure_openmp_barrier(const CpuList& cpus, const Sampling& sampling) {
  OpenMpTeam team(cpus);
  const auto run = [&](std::size_t count, const Team::Job& afterwards) {
    return team.time_barriers(count, afterwards);
  };
  return {take_samples({run, cpus.size()}, sampling)};
}

TimedResult measure_increments(const CpuList& cpus, bool shares_line, bool is_atomic,
                               const Sampling& sampling) {
  // Further apart than any line, or pair of lines that a prefetcher takes together.
  struct alignas(512) Counters {
    std::array<std::atomic<std::uint64_t>, 8> in_one_line{};
  };
  std::vector<Counters> lines(cpus.size());
  const auto counter_of = [&](std::size_t member) -> std::atomic<std::uint64_t>& {
    return shares_line ? lines.front().in_one_line.at(member) : lines[member].in_one_line.front();
  };
  Team team(cpus);
  std::uint64_t expected = 0;
  const auto run = [&](std::size_t times, const Team::Job& afterwards) {
    expected += times;
    return team.time(
        [&](std::size_t member) {
          (is_atomic ? count_atomically : count_plainly)(counter_of(member), times);
        },
        afterwards);
  };
  TimedResult result{take_samples({run, cpus.size()}, sampling), true};
  for (std::size_t member = 0; member < cpus.size(); ++member)
    result.verified = *result.verified && counter_of(member) == expected;
  return result;
}

}  // namespace numawise
