#pragma once

#include "tuning/trials.hpp"

namespace numawise {

struct ScalingPoint {
  std::size_t cores = 0;
  std::size_t numa_domains = 0;
  std::optional<Estimate> speedup{};  ///< Over the first point of its curve.
  std::optional<double> efficiency{};

  static void map_json(auto& json, auto& self) {
    json("cores", self.cores);
    json("numa_domains", self.numa_domains);
    json("speedup", self.speedup);
    json("efficiency", self.efficiency);
  }
};

/// At most one of the two fits is given: the one that is closer to the points.
struct ScalingCurve {
  std::vector<ScalingPoint> points{};
  std::optional<double> serial_fraction{};        ///< In Amdahl's law.
  std::optional<std::size_t> saturation_cores{};  ///< The fewest that reach 95% of the highest speed-up.

  /// How many times the first point's cores a point has.
  [[nodiscard]] double growth(const ScalingPoint& point) const;

  static void map_json(auto& json, auto& self) {
    json("points", self.points);
    json("serial_fraction", self.serial_fraction);
    json("saturation_cores", self.saturation_cores);
  }
};

/// Cores of one domain share its memory bandwidth, and whole domains do not. So the second curve starts from
/// one whole domain, and a code that saturates within it can still scale across them.
struct ScalingStudy {
  ScalingCurve within_domain{};
  std::optional<ScalingCurve> across_domains{};

  static void map_json(auto& json, auto& self) {
    json("within_domain", self.within_domain);
    json("across_domains", self.across_domains);
  }
};

double amdahl_speedup(double serial_fraction, double growth);

/// Fills in the efficiencies and the fit.
ScalingCurve fit_scaling(std::vector<ScalingPoint> points);

ScalingStudy scaling_study(const SearchSpace& space, const std::vector<Trial>& history, TuningGoal goal);

}  // namespace numawise
