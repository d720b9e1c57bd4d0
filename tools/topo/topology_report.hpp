#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// Its first block holds the facts about the CPU.
Report topology_report(const Topology& topology, bool with_cache_details);

/// "( 0 8 )".
std::string in_parentheses(const CpuList& cpus);

/// Caches that read alike. Hybrid CPUs have several such families on one level.
struct CacheFamily {
  const Cache* example;
  std::vector<CpuList> groups{};  ///< The CPUs of each cache, in compact order.

  /// "( 0 8 ) ( 1 9 )".
  [[nodiscard]] std::string groups_text() const;
  /// What -c adds.
  [[nodiscard]] Fields details() const;
};

/// Without instruction caches.
std::vector<CacheFamily> cache_families(const Topology& topology);

}  // namespace numawise
