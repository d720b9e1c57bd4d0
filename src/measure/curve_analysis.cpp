#include "measure/curve_analysis.hpp"

#include <algorithm>
#include <span>

#include "report/statistics.hpp"

namespace numawise {
namespace {

using CurvePart = std::span<const CurvePoint>;

double unevenness(CurvePart run) {
  const auto [low, high] = std::ranges::minmax(run, {}, &CurvePoint::y);
  return high.y / low.y;
}

/// Of equally long runs, the flatter wins.
CurvePart longest_flat_run(CurvePart points) {
  CurvePart best;
  for (std::size_t first = 0; first < points.size(); ++first) {
    for (std::size_t count = std::max<std::size_t>(best.size(), 2); first + count <= points.size(); ++count) {
      const CurvePart run = points.subspan(first, count);
      if (unevenness(run) > plateau_tolerance) break;
      if (count > best.size() || unevenness(run) < unevenness(best)) best = run;
    }
  }
  return best;
}

Plateau plateau_between(const std::vector<CurvePoint>& curve, const std::string& level,
                        std::uint64_t above_bytes, std::uint64_t most_bytes) {
  std::vector<CurvePoint> points;
  std::ranges::copy_if(curve, std::back_inserter(points), [&](const CurvePoint& point) {
    return point.x > above_bytes && point.x <= most_bytes;
  });
  if (points.size() < 2) return {level, Reading::missing("fewer than two of the measured sizes lie there")};
  const CurvePart run = longest_flat_run(points);
  if (run.empty()) return {level, Reading::missing("the curve is nowhere flat there")};
  std::vector<double> heights;
  for (const CurvePoint& point : run) heights.push_back(point.y);
  return {level, Reading::of(summarize(heights).median), run.front().x, run.back().x};
}

}  // namespace

std::vector<Plateau> find_plateaus(const std::vector<CurvePoint>& curve,
                                   const std::vector<CacheLevel>& levels) {
  if (levels.empty()) return {{memory_level, Reading::missing("the machine does not report its caches")}};
  std::vector<Plateau> plateaus;
  std::uint64_t inner_bytes = 0;
  for (const CacheLevel& level : levels) {
    plateaus.push_back(plateau_between(curve, level.name, inner_bytes, level.capacity_bytes));
    inner_bytes = std::max(inner_bytes, level.capacity_bytes);
  }
  plateaus.push_back(plateau_between(curve, memory_level, 2 * inner_bytes, UINT64_MAX));
  return plateaus;
}

std::optional<CurvePoint> find_saturation(const std::vector<CurvePoint>& curve) {
  if (curve.empty()) return std::nullopt;
  const double highest = std::ranges::max(curve, {}, &CurvePoint::y).y;
  const CurvePoint knee = *std::ranges::find_if(
      curve, [&](const CurvePoint& point) { return point.y >= saturation_share * highest; });
  const double more_threads = static_cast<double>(curve.back().x - knee.x) / static_cast<double>(knee.x);
  const bool levels_off = more_threads >= 0.2 && highest / knee.y - 1 < more_threads / 2;
  return levels_off ? std::optional(knee) : std::nullopt;
}

std::vector<CurvePoint> curve_of(const LinePlot::Series& series) {
  std::vector<CurvePoint> curve;
  for (const LinePlot::Point& point : series.points)
    curve.push_back({static_cast<std::uint64_t>(point.x), *point.y});
  return curve;
}

}  // namespace numawise
