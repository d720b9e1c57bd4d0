#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "report/plot.hpp"
#include "topology/cache_levels.hpp"

// What a curve says. Pure functions, which take rates and latencies alike.
namespace numawise {

/// Curves have rising x, and y above zero.
struct CurvePoint {
  std::uint64_t x = 0;
  double y = 0;
};

/// Every point of the series must have a height.
std::vector<CurvePoint> curve_of(const LinePlot::Series& series);

struct Plateau {
  std::string level;
  Reading height{};  ///< The median of its points.
  std::uint64_t from_bytes = 0;
  std::uint64_t to_bytes = 0;
};

/// The highest point of a plateau is at most this many times its lowest.
constexpr double plateau_tolerance = 1.2;

/// One for each cache level, and one for memory, of a curve against size. It is the longest flat run of two
/// or more points among the sizes that fit the level and not the one inside it; memory begins at twice the
/// largest cache.
std::vector<Plateau> find_plateaus(const std::vector<CurvePoint>& curve,
                                   const std::vector<CacheLevel>& levels);

/// A curve has reached its ceiling at this share of its highest point.
constexpr double saturation_share = 0.9;

/// Of a rate against threads: the first point that reaches the ceiling, provided that the curve goes on for a
/// fifth more threads and gains less than half of what linear scaling would. Null if it does not level off.
std::optional<CurvePoint> find_saturation(const std::vector<CurvePoint>& curve);

}  // namespace numawise
