#pragma once

#include "model/ceilings.hpp"
#include "report/plot.hpp"

namespace numawise {

struct RooflinePoint {
  std::string name;
  double flops_per_byte = 0;
  double flops_per_s = 0;
};

/// A roof for each level under the peak, the scalar peak, and the points.
LinePlot roofline_plot(const std::string& title, const Ceilings& ceilings, bool is_single,
                       const std::vector<RooflinePoint>& points);

}  // namespace numawise
