#pragma once

#include <map>

#include "model/ecm.hpp"
#include "model/modelled_loop.hpp"
#include "model/roofline.hpp"
#include "report/report.hpp"

// What the roofline and ECM models say about a loop, beside what was measured. An error is the share by which
// the predicted rate is above the measured one.
namespace numawise {

struct RooflinePrediction {
  std::size_t cores = 1;
  std::optional<double> peak_flops_per_s{};
  std::optional<double> bytes_per_s{};
  std::optional<InCoreTime> in_core{};  ///< Null if the peak is all that is known about the cores.
  Roofline limits{};                    ///< In updates per second.
  std::optional<double> flops_per_s{};
  std::string bottleneck{};  ///< Empty if neither limit is known.
  std::optional<double> measured_updates_per_s{};
  std::optional<double> error{};

  static void map_json(auto& json, auto& self) {
    json("cores", self.cores);
    json("peak_flops_per_s", self.peak_flops_per_s);
    json("bytes_per_s", self.bytes_per_s);
    json("core_limit_updates_per_s", self.limits.core_limit);
    json("memory_limit_updates_per_s", self.limits.data_limit);
    json.derived("updates_per_s", [&] { return self.limits.limit(); });
    json("flops_per_s", self.flops_per_s);
    json.or_null("bottleneck", self.bottleneck);
    json("measured_updates_per_s", self.measured_updates_per_s);
    json("error", self.error);
  }
};

/// A number for each kind of Overlap.
struct ByOverlap : std::array<std::optional<double>, overlaps.size()> {
  static void map_json(auto& json, auto& self) {
    for (std::size_t i = 0; i < self.size(); ++i) json(overlap_names.at(i), self[i]);
  }
};

/// One core, with its data in one level.
struct LevelPrediction {
  std::string level;
  std::optional<double> measured_cycles{};
  ByOverlap cycles{};
  ByOverlap error{};

  static void map_json(auto& json, auto& self) {
    json("level", self.level);
    json("cycles", self.cycles);
    json("measured_cycles", self.measured_cycles);
    json("error", self.error);
  }
};

/// Some cores, with their data in memory.
struct TeamPrediction {
  std::size_t cores = 1;
  double updates_per_s = 0;
  std::optional<double> measured_updates_per_s{};
  std::optional<double> error{};

  static void map_json(auto& json, auto& self) {
    json("cores", self.cores);
    json("updates_per_s", self.updates_per_s);
    json("measured_updates_per_s", self.measured_updates_per_s);
    json("error", self.error);
  }
};

struct ScalingPrediction {
  Overlap overlap = Overlap::none;
  double cycles = 0;  ///< Of one core.
  Scaling rates{};
  std::vector<TeamPrediction> points{};

  static void map_json(auto& json, auto& self) {
    json("overlap", self.overlap);
    json.derived("saturation_cores", [&] { return self.rates.saturation_cores(); });
    json("points", self.points);
  }
};

struct EcmPrediction {
  double clock_hz = 0;
  Ecm costs{};
  std::vector<LevelPrediction> levels{};
  std::optional<ScalingPrediction> scaling{};  ///< Null unless the path to memory is known.

  static void map_json(auto& json, auto& self) {
    json("clock_hz", self.clock_hz);
    json("load_cycles", self.costs.core.loads);
    json("store_cycles", self.costs.core.stores);
    json("arithmetic_cycles", self.costs.core.arithmetic);
    json("transfer_cycles", self.costs.transfers);
    json("levels", self.levels);
    json("scaling", self.scaling);
  }
};

struct Prediction {
  ModelledLoop loop;
  MachineModel machine;
  std::optional<LoopRates> measured{};
  RooflinePrediction roofline{};
  std::optional<EcmPrediction> ecm{};
  std::string ecm_reason{};  ///< Why there is none.

  static void map_json(auto& json, auto& self) {
    ModelledLoop::map_json(json, self.loop);
    if (self.measured) LoopRates::map_json(json, *self.measured);
    json("profile_disturbance", self.machine.disturbance);
    json("roofline", self.roofline);
    json("ecm", self.ecm);
    json.or_null("ecm_reason", self.ecm_reason);
  }
};

Prediction predict(const ModelledLoop& loop, const MachineModel& machine,
                   const std::optional<LoopRates>& measured);

/// Shows the arithmetic behind each figure.
Report prediction_report(const Prediction& prediction);

}  // namespace numawise
