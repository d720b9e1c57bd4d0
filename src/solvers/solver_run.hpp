#pragma once

#include <cstdint>

#include "measure/sampling.hpp"
#include "memory/census.hpp"
#include "solvers/policy.hpp"
#include "solvers/solver.hpp"

namespace numawise {

struct SolverResult {
  struct Thread {
    int cpu = 0;
    bool is_at_border = false;  ///< The thread before or after it is on another node.
    double work_share = 0;      ///< Of all blocks.
    double idle_seconds = 0;    ///< In a sample, on average.
    double idle_share = 0;
  };

  Samples samples{};
  bool verified = false;
  PageCensus pages{};
  Reading remote_share{};
  Reading huge_page_share{};
  /// Pages that have ended on another node than they were made on.
  std::optional<std::uint64_t> migrated_pages{};
  std::optional<FetchCounts> blocks{};
  std::optional<double> border_weight{};
  std::vector<Thread> threads{};
  Value::Object findings{};
};

/// Allocates, places, warms up, samples and verifies. `topology` must be this machine's.
SolverResult run_solver(const Problem& problem, const RunPolicy& policy, const Topology& topology,
                        const CpuList& cpus, const Sampling& sampling);

/// The best of a few short runs on our own team, in updates per second. It verifies nothing.
double try_solver(const Problem& problem, const Topology& topology, const CpuList& cpus);

}  // namespace numawise
