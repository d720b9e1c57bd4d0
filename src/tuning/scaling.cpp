#include "tuning/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace numawise {
namespace {

struct ScalingFit {
  double parameter = 0;
  double misfit = HUGE_VAL;
};

/// The parameter from 0 to 1 for which `model(parameter, growth)` is closest to the speed-ups, in relative
/// terms. The steps are finest near 0, where a serial fraction matters most.
template <typename Model>
ScalingFit closest_fit(const ScalingCurve& curve, const Model& model) {
  constexpr int steps = 1000;
  ScalingFit best;
  for (int step = 0; step <= steps; ++step) {
    ScalingFit fit{std::pow(static_cast<double>(step) / steps, 2), 0};
    for (const ScalingPoint& point : curve.points) {
      if (point.speedup)
        fit.misfit +=
            std::pow(std::log(point.speedup->median / model(fit.parameter, curve.growth(point))), 2);
    }
    if (fit.misfit < best.misfit) best = fit;
  }
  return best;
}

}  // namespace

double ScalingCurve::growth(const ScalingPoint& point) const {
  return static_cast<double>(point.cores) / static_cast<double>(points.front().cores);
}

double amdahl_speedup(double serial_fraction, double growth) {
  return 1 / (serial_fraction + (1 - serial_fraction) / growth);
}

ScalingCurve fit_scaling(std::vector<ScalingPoint> points) {
  ScalingCurve curve{std::move(points)};
  std::vector<const ScalingPoint*> measured;
  double highest = 0;
  for (ScalingPoint& point : curve.points) {
    if (!point.speedup) continue;
    point.efficiency = point.speedup->median / curve.growth(point);
    highest = std::max(highest, point.speedup->median);
    measured.push_back(&point);
  }
  if (measured.size() < 2) return curve;
  const ScalingPoint* knee = *std::ranges::find_if(
      measured, [&](const ScalingPoint* point) { return point->speedup->median >= 0.95 * highest; });
  const ScalingFit amdahl = closest_fit(curve, amdahl_speedup);
  const ScalingFit ceiling =
      closest_fit(curve, [](double inverse, double growth) { return 1 / std::max(inverse, 1 / growth); });
  // Neither model can fall, so a curve that does has saturated whichever is closer.
  const bool falls = measured.back()->speedup->median < 0.95 * highest;
  if (knee != measured.back() && (knee == measured.front() || falls || ceiling.misfit < amdahl.misfit)) {
    curve.saturation_cores = knee->cores;
  } else {
    curve.serial_fraction = amdahl.parameter;
  }
  return curve;
}

ScalingStudy scaling_study(const SearchSpace& space, const std::vector<Trial>& history, TuningGoal goal) {
  const auto has_failed = [&](std::size_t launch) {
    return std::ranges::any_of(history,
                               [&](const Trial& each) { return each.launch == launch && !each.value; });
  };
  const auto curve = [&](std::size_t first, std::size_t last) {
    std::vector<ScalingPoint> points;
    for (std::size_t launch = first; launch <= last; ++launch) {
      const Candidate& candidate = space.launches[launch];
      ScalingPoint& point = points.emplace_back(ScalingPoint{candidate.cores, candidate.numa_domains});
      const std::vector<double> speedups = paired_gains(history, Trial::Stage::search, launch, first, goal);
      if (!speedups.empty() && !has_failed(launch) && !has_failed(first))
        point.speedup = estimate_of(speedups);
    }
    return fit_scaling(points);
  };
  const std::size_t last = space.launches.size() - 1;
  std::size_t whole_domain = 1;
  while (whole_domain < last && space.launches[whole_domain + 1].numa_domains == 1) ++whole_domain;
  ScalingStudy study{curve(1, whole_domain)};
  if (whole_domain < last) study.across_domains = curve(whole_domain, last);
  return study;
}

}  // namespace numawise
