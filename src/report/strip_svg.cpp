#include "report/svg.hpp"

namespace numawise {

/// Each strip as one bar, with the sums of its cells.
Figure to_figure(const StripPlot& plot) {
  StackedBars chart{plot.title, "Cells"};
  for (const std::string& category : plot.categories) chart.parts.push_back({category, chart.parts.size()});
  for (const StripPlot::Group& group : plot.groups) {
    for (const StripPlot::Strip& strip : group.strips) {
      std::vector<double> sums(plot.categories.size());
      for (const std::vector<double>& cell : strip.cells) {
        for (std::size_t i = 0; i < cell.size() && i < sums.size(); ++i) sums[i] += cell[i];
      }
      chart.bars.push_back({group.name + ": " + strip.label, sums});
    }
  }
  return to_figure(chart);
}

}  // namespace numawise
