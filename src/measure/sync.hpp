#pragma once

#include <string>
#include <vector>

#include "measure/cpu_relations.hpp"
#include "measure/latency.hpp"
#include "measure/runner.hpp"

namespace numawise {

/// Threads that have some part of the machine in common.
struct SyncTeam {
  std::string name;
  CpuList cpus{};
  std::string obstacle{};  ///< Why there are none.
};

/// A pair for each relation, from SMT siblings to two sockets.
std::vector<SyncTeam> plan_pairs(const Topology& topology, const CpuList& cpus);
/// A thread on each core of a cache, a NUMA node, a socket and the machine, and then on every CPU. One that
/// would be a pair or equal the one before is left out, but for the last.
std::vector<SyncTeam> plan_domains(const Topology& topology, const CpuList& cpus);

/// A barrier, or two threads that each raise a counter. The figures are those of one barrier or increment.
struct SyncPoint : Point {
  std::string team{};
  std::string runtime{};  ///< Of a barrier: openmp or native.
  std::optional<bool> is_atomic{};
  std::optional<bool> shares_line{};
  std::string library{};
  std::optional<Summary> cycles{};
  std::optional<Summary> latency_s{};

  static void map_json(auto& json, auto& self) {
    Point::map_json(json, self);
    json("team", self.team);
    json.if_any("runtime", self.runtime);
    json.if_any("atomic", self.is_atomic);
    json.if_any("shares_line", self.shares_line);
    if (!map_outcome(json, self)) return;
    json.if_any("library", self.library);
    json("cycles", self.cycles);
    json("latency_s", self.latency_s);
  }
};

/// `runtime` is openmp or native.
PlannedPoint plan_barrier(const SyncTeam& team, const std::string& runtime);

/// The bars and their caption. A profile's page has them without the tables.
void add_barrier_costs(Report& report, const std::vector<SyncPoint>& points, bool with_tables = false);

}  // namespace numawise
