#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "report/cell.hpp"
#include "report/plot_scale.hpp"
#include "report/svg.hpp"

// The plots that divide a whole into parts.
namespace numawise {
namespace {

constexpr double parts_right = Figure::width - Figure::margin - 30;

std::string part_fill(const PlotPart& part) {
  return text(R"(fill="{}")", series_colour(part.colour % distinct_colours, distinct_colours));
}

/// Zero for a part that is missing, or that cannot be drawn.
double size_of_part(const std::vector<double>& values, std::size_t part) {
  return part < values.size() ? std::max(0.0, if_finite(values[part]).value_or(0)) : 0;
}

/// Names only the parts that appear.
void add_part_legend(Figure& figure, double left, const std::vector<PlotPart>& parts,
                     const std::vector<bool>& is_drawn) {
  std::vector<Figure::LegendEntry> entries;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_drawn[i])
      entries.push_back(
          {parts[i].name, text(R"svg(<path d="M12 0v8h16v-16h-16z" {}/>)svg", part_fill(parts[i]))});
  }
  figure.legend(left, entries);
}

/// Draws ticks and the unit below `bottom`, and sets the figure's height to their lower edge.
void add_bottom_axis(Figure& figure, const Scale& scale, double left, double bottom,
                     const std::string& unit) {
  figure.line(left, bottom, parts_right, bottom, axis_style);
  for (const Scale::Tick& tick : scale.ticks()) {
    const double x = std::lerp(left, parts_right, tick.position);
    figure.line(x, bottom, x, bottom + 5, axis_style);
    figure.label(x, bottom + 17, tick.label, Figure::Anchor::middle);
  }
  figure.height = bottom + 34 +
                  figure.wrapped_label((left + parts_right) / 2, bottom + 40, unit, parts_right - left,
                                       Figure::Anchor::middle);
}

constexpr double row_name_room = 260;

/// Where the rows begin, to the right of their names.
template <typename Row>
double left_of_rows(const std::vector<Row>& rows) {
  double widest = 0;
  for (const Row& row : rows) widest = std::max(widest, label_width(row.name));
  return Figure::margin + 10 + std::min(widest, row_name_room);
}

/// A bin is a square of this many units.
constexpr long bin_units = 8;

/// Each part's outline. In a thick lane the parts of a bin lie above each other, with a unit between lanes.
/// In a thin one their colours would blend, so they lie side by side.
std::vector<std::string> lane_outlines(const LanePlot& plot, bool are_thick) {
  std::vector<std::string> outlines(plot.parts.size());
  for (std::size_t lane = 0; lane < plot.lanes.size(); ++lane) {
    const auto& bins = plot.lanes[lane].bins;
    const long top = static_cast<long>(lane) * (bin_units + (are_thick ? 1 : 0));
    for (std::size_t bin = 0, end = 1; bin < bins.size(); bin = end++) {
      // Equal neighbours share their rectangles, which keeps the page small.
      const bool can_be_joined = are_thick || std::ranges::count(bins[bin], 1.0) == 1;
      while (can_be_joined && end < bins.size() && bins[end] == bins[bin]) ++end;
      const long left = static_cast<long>(bin) * bin_units;
      const auto count = static_cast<long>(end - bin);
      double filled_share = 0;
      long from = 0;
      for (std::size_t part = 0; part < plot.parts.size(); ++part) {
        filled_share = std::min(1.0, filled_share + size_of_part(bins[bin], part));
        const long to = std::lround(filled_share * bin_units);
        if (to == from) continue;
        const auto box = are_thick ? std::array{left, top + bin_units - to, count * bin_units, to - from}
                                   : std::array{left + from, top, count * (to - from), bin_units};
        outlines[part] += text("M{0} {1}h{2}v{3}h-{2}z", box[0], box[1], box[2], box[3]);
        from = to;
      }
    }
  }
  return outlines;
}

}  // namespace

Figure to_figure(const StackedBars& chart) {
  Figure figure(chart.title);
  std::vector<double> totals{0};
  for (const StackedBars::Bar& bar : chart.bars) {
    double& total = totals.emplace_back();
    for (std::size_t part = 0; part < chart.parts.size(); ++part) total += size_of_part(bar.values, part);
    total *= 1 - 1e-6;  // Shares that add up to a hair over 100% must not widen the axis.
  }
  const Scale scale(Axis::Kind::linear, totals, 7, true);
  const double left = left_of_rows(chart.bars);
  const auto x_at = [&](double value) { return std::lerp(left, parts_right, scale.nearest_position(value)); };
  const double thickness = chart.bars.size() <= 4 ? 36 : 18;
  std::vector<bool> is_drawn(chart.parts.size());
  double y = figure.height;
  for (const StackedBars::Bar& bar : chart.bars) {
    const double name_height =
        figure.wrapped_label(left - 10, y + thickness / 2, bar.name, row_name_room, Figure::Anchor::end);
    double from = 0;
    for (std::size_t part = 0; part < chart.parts.size(); ++part) {
      const double size = size_of_part(bar.values, part);
      const double width = x_at(from + size) - x_at(from);
      if (width >= 0.5) {
        figure.box(x_at(from), y, width, thickness, part_fill(chart.parts[part]));
        is_drawn[part] = true;
      }
      if (width >= label_width(brief(size)) + 10)
        figure.label(x_at(from) + width / 2, y + thickness / 2, brief(size), Figure::Anchor::middle,
                     R"(fill="#fff")");
      from += size;
    }
    y += name_height - Figure::line_height + thickness + 5;
  }
  add_bottom_axis(figure, scale, left, y, chart.unit);
  add_part_legend(figure, left, chart.parts, is_drawn);
  return figure;
}

Figure to_figure(const LanePlot& plot) {
  Figure figure(plot.title);
  std::size_t bins = 1;
  for (const LanePlot::Lane& lane : plot.lanes) bins = std::max(bins, lane.bins.size());
  const auto lanes = static_cast<double>(std::max<std::size_t>(plot.lanes.size(), 1));
  const double pitch = std::clamp(std::floor(800 / lanes), 2.0, 32.0);
  const double left = left_of_rows(plot.lanes);
  const double top = figure.height;

  const bool are_thick = pitch > bin_units;
  const std::vector<std::string> outlines = lane_outlines(plot, are_thick);
  std::vector<bool> is_drawn;
  for (std::size_t part = 0; part < outlines.size(); ++part) {
    is_drawn.push_back(!outlines[part].empty());
    if (outlines[part].empty()) continue;
    figure.body += text(
        "<path transform=\"translate({:.1f} {:.1f}) scale({:.4f} {:.4f})\" {} "
        "shape-rendering=\"crispEdges\" d=\"{}\"/>\n",
        left, top, (parts_right - left) / static_cast<double>(bins) / bin_units,
        pitch / static_cast<double>(bin_units + (are_thick ? 1 : 0)), part_fill(plot.parts[part]),
        outlines[part]);
  }

  // Powers of two follow the machine's structure.
  std::size_t stride = 1;
  while (static_cast<double>(stride) * pitch < Figure::line_height) stride *= 2;
  double free_from = 0;
  for (std::size_t lane = 0; lane < plot.lanes.size(); lane += stride) {
    const double y = top + (static_cast<double>(lane) + 0.5) * pitch;
    if (y >= free_from)
      free_from =
          y + figure.wrapped_label(left - 10, y, plot.lanes[lane].name, row_name_room, Figure::Anchor::end);
  }
  const double seconds = if_finite(plot.bin_seconds * static_cast<double>(bins)).value_or(0);
  add_bottom_axis(figure, Scale(Axis::Kind::linear, {0, seconds}, 8, false), left, top + lanes * pitch + 2,
                  "Time [s]");
  add_part_legend(figure, left, plot.parts, is_drawn);
  return figure;
}

}  // namespace numawise
