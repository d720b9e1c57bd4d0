#pragma once

#include <variant>

#include "affinity/expression.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// How a machine's CPUs are divided among its ranks. The grammar is in pin(1).
struct RankLayout {
  struct Automatic {};
  struct PerDomain {
    char letter = 'N';
    std::size_t ranks = 1;
    std::optional<std::size_t> threads{};
  };

  std::string source;
  std::variant<Automatic, PerDomain, std::vector<CpuExpression>> form{};

  static RankLayout parse(std::string_view source);

  [[nodiscard]] bool is_per(char domain) const {
    const auto* per_domain = std::get_if<PerDomain>(&form);
    return per_domain != nullptr && per_domain->letter == domain;
  }
};

struct RankRequest {
  RankLayout layout;
  /// What the launcher allows each local rank.
  std::vector<CpuSet> masks{};
  /// From OMP_NUM_THREADS. A rank with fewer cores also gets its cores' SMT siblings.
  std::size_t wanted_threads = 0;
  bool oversubscribe = false;
  std::size_t gpus_per_rank = 1;  ///< So many GPUs make one domain of a layout with G.
};

/// A list for each local rank, inside its mask. No two share a core unless their masks leave no other way. It
/// depends on nothing else, so each rank comes to the same plan, or the same error, by itself.
std::vector<CpuList> plan_ranks(const RankRequest& request, Topology topology);

}  // namespace numawise
