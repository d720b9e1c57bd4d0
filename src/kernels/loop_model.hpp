#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/kernel.hpp"
#include "kernels/layer_condition.hpp"
#include "kernels/variant.hpp"

namespace numawise {

/// Cache lines that cross from one level to the next, for each line of an array that the loop works through.
struct LineTraffic {
  double loaded = 0;
  double allocated = 0;  ///< Read only because a store is about to change them.
  double written = 0;

  [[nodiscard]] double read() const { return loaded + allocated; }
  [[nodiscard]] double total() const { return read() + written; }
};

/// What the models need to know about a loop. Counts are for one update.
struct LoopModel {
  std::string name;
  std::string formula;
  bool is_single = false;
  double updates_per_line = 8;
  double flops = 0;
  double operations = 0;  ///< A fused multiply-add is one. Divisions are apart.
  double divisions = 0;
  double loads = 0;
  double stores = 0;
  /// What one instruction works on, in bytes; null for the machine's widest.
  std::optional<double> instruction_bytes{};
  bool bypasses_caches = false;  ///< Its stores are non-temporal.
  /// Into each cache from the level outside it, innermost first. The last entry also holds for any further
  /// ones.
  std::vector<LineTraffic> traffic{};
  bool traffic_depends_on_caches = false;

  [[nodiscard]] const LineTraffic& traffic_into(std::size_t cache) const {
    return traffic[std::min(cache, traffic.size() - 1)];
  }
  /// The code balance: bytes to and from memory.
  [[nodiscard]] double bytes_per_update() const {
    return traffic.back().total() * line_bytes / updates_per_line;
  }
};

/// `variant` is null for the widest one with regular stores. Throws for a kernel that gathers, which latency
/// limits.
LoopModel model_of_kernel(const Kernel& kernel, const Variant* variant);

/// `conditions` has one entry for each cache, innermost first, and at least one.
LoopModel model_of_jacobi(int dimensions, const std::vector<LayerCondition>& conditions,
                          bool has_nontemporal_stores);

}  // namespace numawise
