#pragma once

#include <map>

#include "kernels/dispatch.hpp"
#include "kernels/loop_model.hpp"
#include "model/machine_model.hpp"
#include "solvers/jacobi_plan.hpp"

// The loop that `bench model` is about, and its measurement.
namespace numawise {

/// Either a kernel or Jacobi.
struct LoopRequest {
  std::optional<std::string> kernel;
  std::optional<GridSize> grid;
  std::optional<GridSize> block;
  std::optional<Scheme> scheme;
  bool is_measured = false;
};

/// What one cache keeps of Jacobi's grid or block.
struct CacheUse {
  CacheLevel cache;
  std::string keeps;
  double bytes_per_update = 0;
  std::uint64_t largest_block = 0;  ///< In rows, or in two dimensions in sites.

  static void map_json(auto& json, auto& self) {
    json("cache", self.cache.name);
    json("cache_bytes", self.cache.capacity_bytes);
    json("keeps", self.keeps);
    json("traffic_bytes_per_update", self.bytes_per_update);
    json("largest_block", self.largest_block);
  }
};

struct ModelledLoop : LoopModel {
  std::optional<CompiledKernel> kernel{};  ///< With the one variant that would be measured.
  std::optional<JacobiPlan> jacobi{};
  std::vector<CacheUse> caches{};  ///< For Jacobi.

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("flops_per_update", self.flops);
    json.derived("traffic_bytes_per_update", [&] { return self.bytes_per_update(); });
    json.derived("flops_per_byte", [&] { return self.flops / self.bytes_per_update(); });
    if (!self.jacobi) return;
    json("layer_conditions", self.caches);
    json.derived("grid", [&] { return self.jacobi->grid.extents(); });
    json.derived("scheme", [&] { return self.jacobi->scheme_name(); });
    json.derived("block", [&] { return self.jacobi->block.extents(); });
  }
};

/// Throws for a mistake in the request. It needs no machine, so that need not wait for a profile.
void check_loop(const LoopRequest& request);

ModelledLoop model_loop(const LoopRequest& request, const MachineModel& machine, const Messages& messages);

/// One core with the data in each cache, and then teams of cores with it in memory. `setup.cpus` must have
/// one CPU of each core.
BenchPlan plan_loop_rates(const ModelledLoop& loop, const BenchSetup& setup);

/// What that plan has found, in updates per second.
struct LoopRates {
  MachineSettings machine{};
  std::string variant{};
  std::map<std::string, double> by_level{};  ///< Of one core.
  std::map<std::size_t, double> by_cores{};  ///< In memory.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("variant", self.variant);
  }
};

/// Leaves out the points that failed their check.
LoopRates loop_rates(const BenchResults& results, const Topology& topology);

}  // namespace numawise
