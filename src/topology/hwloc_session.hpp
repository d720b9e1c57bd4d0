#pragma once

#include <hwloc.h>

#include <memory>
#include <span>
#include <vector>

#include "topology/load.hpp"

namespace numawise {

/// A loaded hwloc topology. Only src/topology includes this header.
class HwlocSession {
 public:
  explicit HwlocSession(const TopologySource& source);

  [[nodiscard]] hwloc_topology_t get() const { return handle_.get(); }
  /// In hwloc's logical order, and from all depths if the type occurs at several.
  [[nodiscard]] std::vector<hwloc_obj_t> objects(hwloc_obj_type_t type) const;

  /// The infos of a kind of core, and its rank by speed, which is negative if unknown.
  [[nodiscard]] std::span<const hwloc_info_s> kind_infos(unsigned kind, int& rank) const;
  /// The machine with these CPUs marked as the allowed ones.
  [[nodiscard]] std::string to_xml(const CpuSet& allowed) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> handle_;
};

IdSet to_id_set(hwloc_const_bitmap_t bitmap);
std::optional<std::string> info_of(hwloc_obj_t object, const char* name);

/// The nodes by id, no CPU of `online` owned by more than one. For this machine (`is_live`), the
/// kernel has the last word on who owns what.
std::vector<NumaNode> read_numa_nodes(const HwlocSession& hwloc, const CpuSet& online, bool is_live);

}  // namespace numawise
