#pragma once

#include <hwloc.h>

#include <memory>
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

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> handle_;
};

IdSet to_id_set(hwloc_const_bitmap_t bitmap);

}  // namespace numawise
