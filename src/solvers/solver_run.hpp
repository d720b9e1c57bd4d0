#pragma once

#include "solvers/policy.hpp"
#include "solvers/solver.hpp"

namespace numawise {

/// One run of Jacobi, a stencil or CG under one policy. Each of these derives its own point from this one.
struct SolverPoint : MemoryPoint {
  struct Thread {
    int cpu = 0;
    bool is_at_border = false;  ///< The thread before or after it is on another NUMA node.
    double work_share = 0;      ///< Of all blocks.
    double idle_seconds = 0;    ///< In a sample, on average.
    double idle_share = 0;

    static void map_json(auto& json, auto& self) {
      json("cpu", self.cpu);
      json("at_border", self.is_at_border);
      json("work_share", self.work_share);
      json("idle_seconds", self.idle_seconds);
      json("idle_share", self.idle_share);
    }
  };

  struct Fetches : FetchCounts {
    static void map_json(auto& json, auto& self) {
      json("local", self.local);
      json("global", self.global);
      json("stolen", self.stolen);
    }
  };

  std::uint64_t size_bytes = 0;
  std::string case_name{};  ///< The scheme, the kind of stencil or the matrix; saved by the derived point.
  RunPolicy policy{};

  std::string variant{};
  std::optional<Summary> updates_per_s{};
  std::optional<Summary> flops_per_s{};
  /// Pages that have ended on another node than they were made on.
  std::optional<std::uint64_t> migrated_pages{};
  std::optional<Fetches> blocks{};        ///< Under the queues and pattern schedules.
  std::optional<double> border_weight{};  ///< Under the weighted schedule.
  std::vector<Thread> threads{};
  std::optional<double> residual{};

  static void map_json(auto& json, auto& self) {
    map_head(json, self);
    map_outcome(json, self);
  }

  static void map_head(auto& json, auto& self) {
    Point::map_json(json, self);
    json("size_bytes", self.size_bytes);
  }

  /// Begins with the policy, which a plan has too.
  static bool map_outcome(auto& json, auto& self) {
    RunPolicy::map_json(json, self.policy);
    if (!MemoryPoint::map_outcome(json, self)) return false;
    json("variant", self.variant);
    json("updates_per_s", self.updates_per_s);
    json.if_any("flops_per_s", self.flops_per_s);
    json("migrated_pages", self.migrated_pages);
    json("blocks", self.blocks);
    json("border_weight", self.border_weight);
    json("by_thread", self.threads);
    return true;
  }
};

/// Allocates, places, warms up, samples and verifies, on the point's CPUs and under its policy, and fills in
/// what was measured. `topology` must be this machine's.
void run_solver(const Problem& problem, const Topology& topology, const Sampling& sampling,
                SolverPoint& point);

struct SolverTrial {
  std::size_t fastest = 0;
  std::vector<double> updates_per_s{};  ///< Each problem's median.
};

/// Lets ways to solve one problem race in short runs under the default policy. They must have the same
/// arrays, and be able to go on from each other's values. It verifies nothing.
SolverTrial try_solvers(const std::vector<Problem>& problems, const Topology& topology, const CpuList& cpus);

}  // namespace numawise
