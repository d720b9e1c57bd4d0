#include "model/roofline_plot.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {

LinePlot roofline_plot(const std::string& title, const Ceilings& ceilings, bool is_single,
                       const std::vector<RooflinePoint>& points) {
  LinePlot plot{title,
                {"Intensity", "Flop/Byte", Axis::Kind::logarithmic},
                {"Performance", "GFlop/s", Axis::Kind::logarithmic}};
  const double peak = ceilings.peak(is_single).value_or(0);
  double left = 0.02;
  double right = 10;
  for (const Ceilings::Ceiling& level : ceilings.bandwidths) right = std::max(right, 4 * peak / level.height);
  for (const RooflinePoint& point : points) {
    left = std::min(left, point.flops_per_byte / 2);
    right = std::max(right, point.flops_per_byte * 2);
    plot.series.push_back({point.name, {{point.flops_per_byte, point.flops_per_s / 1e9}}});
  }
  if (peak == 0) return plot;
  const auto add_ceiling = [&](const Ceilings::Ceiling& ceiling, const char* unit, double x0, double y0,
                               double x1, double y1) {
    plot.ceilings.push_back(
        {text("{} {}", ceiling.name,
              Cell::in_unit(ceiling.height, 1e9, unit, ceiling.height < 1e11 ? 1 : 0).shown),
         {x0, y0 / 1e9},
         {x1, y1 / 1e9}});
  };
  double widest = 0;
  for (const Ceilings::Ceiling& level : ceilings.bandwidths) {
    widest = std::max(widest, level.height);
    add_ceiling(level, "GB/s", left, left * level.height, peak / level.height, peak);
  }
  for (const Ceilings::Ceiling& width : is_single ? ceilings.single_peaks : ceilings.double_peaks)
    add_ceiling(width, "GFlop/s", std::max(left, widest > 0 ? width.height / widest : 0), width.height, right,
                width.height);
  return plot;
}

}  // namespace numawise
