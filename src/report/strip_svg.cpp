#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

class SvgStrips {
 public:
  explicit SvgStrips(const StripPlot& plot) : plot_(plot), figure_(plot.title) {
    for (const StripPlot::Group& group : plot.groups) {
      for (const StripPlot::Strip& strip : group.strips)
        left_ = std::max(left_, Figure::margin + label_width(strip.label) + 12);
    }
  }

  Figure draw() && {
    std::vector<Figure::LegendEntry> legend;
    for (std::size_t category = 0; category < plot_.categories.size(); ++category) {
      legend.push_back({plot_.categories[category],
                        text(R"(<rect y="-7" width="28" height="14" {}/>)", style_of(category))});
    }
    figure_.legend(left_, legend);
    for (const StripPlot::Group& group : plot_.groups) draw_group(group);
    return std::move(figure_);
  }

 private:
  static constexpr double right = Figure::width - Figure::margin;
  static constexpr double strip_height = 28;

  [[nodiscard]] std::string style_of(std::size_t category) const {
    return text(R"(fill="{}" shape-rendering="crispEdges")",
                series_colour(category, plot_.categories.size()));
  }

  void draw_group(const StripPlot::Group& group) {
    const double y = figure_.height + 28;
    const double room = std::max(200.0, right - left_ - label_width(group.note) - 24);
    figure_.label(right, y, group.note, Figure::Anchor::end, R"(font-weight="bold")");
    figure_.height = y - 5 + figure_.wrapped_label(left_, y, group.name, room, Figure::Anchor::start);
    for (const StripPlot::Strip& strip : group.strips) draw_strip(strip);
  }

  /// Equal neighbours share their rectangles.
  void draw_strip(const StripPlot::Strip& strip) {
    const std::size_t count = strip.cells.size();
    const auto x_of = [&](std::size_t cell) {
      return std::round(std::lerp(left_, right, static_cast<double>(cell) / static_cast<double>(count)));
    };
    figure_.label(left_ - 10, figure_.height + strip_height / 2, strip.label, Figure::Anchor::end,
                  muted_text_style);
    figure_.box(std::round(left_), figure_.height, right - std::round(left_), strip_height,
                R"(fill="#ececec")");
    for (std::size_t cell = 0, end = 1; cell < count; cell = end++) {
      while (end < count && strip.cells[end] == strip.cells[cell]) ++end;
      draw_cell(strip.cells[cell], x_of(cell), x_of(end) - x_of(cell));
    }
    figure_.height += strip_height + 3;
  }

  /// The categories lie one above the other, each as high as its share.
  void draw_cell(std::vector<double> shares, double x, double width) {
    shares.resize(std::min(shares.size(), plot_.categories.size()));
    double sum = 0;
    for (double& share : shares) {
      if (!std::isfinite(share) || share < 0) share = 0;
      sum += share;
    }
    double y = figure_.height;
    for (std::size_t category = 0; category < shares.size(); ++category) {
      if (shares[category] == 0) continue;
      const double height = shares[category] / sum * strip_height;
      figure_.box(x, y, width, height, style_of(category));
      y += height;
    }
  }

  const StripPlot& plot_;
  Figure figure_;
  double left_ = Figure::margin;
};

}  // namespace

Figure to_figure(const StripPlot& plot) { return SvgStrips(plot).draw(); }

}  // namespace numawise
