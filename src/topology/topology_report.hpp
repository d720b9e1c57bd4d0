#pragma once

#include "report/report.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// What to show besides the CPUs, caches and NUMA nodes.
struct TopologyParts {
  bool cache_details = false;
  bool drawing = false;
  bool clock = false;
  bool devices = false;
  bool power = false;
};

/// Clocks and power are read or measured here, if the topology is this machine's (`is_live`).
Report topology_report(const Topology& topology, const TopologyParts& parts, bool is_live);
/// The devices and the power, as far as `parts` asks for them.
void add_devices_and_power(Report& report, const Topology& topology, const TopologyParts& parts,
                           bool is_live);

/// One sentence that counts the sockets, cores, CPUs and NUMA nodes.
std::string machine_summary(const Topology& topology);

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
