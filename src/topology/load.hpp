#pragma once

#include <optional>
#include <string>

#include "topology/topology.hpp"

namespace numawise {

/// Which machine to describe.
struct TopologySource {
  /// An hwloc XML file, or a synthetic description such as "package:2 core:4 pu:2". Null: this machine.
  std::optional<std::string> description{};
  /// Plan as if confined to these CPUs, given as a list such as "0-3,8".
  std::optional<std::string> allowed{};
  /// Looking for devices costs milliseconds, so it is done only on request.
  bool with_devices = false;
  /// Whether a cache is inclusive is known only to each CPU itself, so this runs on each in turn, provided
  /// that all are allowed.
  bool with_cache_details = false;

  /// Leaves out level 1 caches, kinds of core and the firmware's figures for memory. That saves a good part
  /// of the reads from sysfs, and changes neither the CPUs' order nor any S, D or M domain.
  bool is_for_placing_only = false;

  /// A hypothetical machine is only planned for; nothing may run on the strength of it.
  [[nodiscard]] bool is_hypothetical() const { return description || allowed; }
};

/// Disallowed CPUs and nodes are included and marked, so that numbering is the same inside a job.
/// Changes the environment while it runs: call it before starting threads.
Topology load_topology(const TopologySource& source);

/// This machine's CPUs as a flat list, with nothing but their numbers and whether they are allowed. It takes
/// microseconds, where hwloc takes milliseconds. Null if the kernel does not list them.
std::optional<Topology> load_cpu_numbers();

/// This machine's NUMA nodes and nothing else, from sysfs alone; none under a kernel without NUMA. Any thread
/// may call it.
Topology load_nodes();

/// hwloc's XML, from which load_topology() gives the same machine again.
std::string export_topology(const TopologySource& source);

}  // namespace numawise
