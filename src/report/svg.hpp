#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/plot.hpp"

namespace numawise {

/// Text for an SVG element. Other than ASCII is shown as escapes, since one invalid byte makes a viewer
/// refuse the whole file.
std::string svg_escaped(const std::string& shown);

/// One plot as SVG elements, in pixels from its own upper left corner. Labels are never cut short: a long one
/// is wrapped, and the figure grows.
struct Figure {
  static constexpr double width = 960;
  static constexpr double margin = 24;
  static constexpr double font_size = 15;
  static constexpr double line_height = 19;

  enum class Anchor { start, middle, end };

  struct LegendEntry {
    std::string name;
    std::string symbol;  ///< SVG elements, 28 pixels wide, to the right of the origin.
  };

  /// Draws the title, and sets `height` to its lower edge.
  explicit Figure(std::string its_title);

  /// `y` is the middle of the letters. Here and below, `style` is more attributes, as they are written.
  void label(double x, double y, const std::string& shown, Anchor anchor, std::string_view style = "");
  /// `y` is the middle of the first line. Returns the height of all lines.
  double wrapped_label(double x, double y, const std::string& shown, double room, Anchor anchor);
  /// Along the left margin, centred on `y`. Returns its right edge.
  double upright_label(double y, const std::string& shown, double room);
  void line(double x0, double y0, double x1, double y1, std::string_view style);
  void box(double x, double y, double box_width, double box_height, std::string_view style);
  /// Puts the entries that have a name in rows below `height`, which grows.
  void legend(double left, const std::vector<LegendEntry>& entries);

  std::string title;
  std::string body{};
  double height = 0;
};

/// A short line, as a symbol for the legend.
std::string line_symbol(std::string_view style);

constexpr std::string_view grid_style = R"(stroke="#dcdfe3")";
constexpr std::string_view axis_style = R"(stroke="#444")";
constexpr std::string_view muted_text_style = R"(fill="#555")";

/// The viewer chooses the font, so this is the width in the widest of the usual ones, DejaVu Sans.
double label_width(std::string_view shown);
/// Lines that are at most `room` wide, broken at blanks where there are any.
std::vector<std::string> wrapped(const std::string& shown, double room);

/// Light for 0, dark for 1.
std::string shade_colour(double share);

/// Up to twelve series get colours that also the colour-blind tell apart; more get the shades in turn.
std::string series_colour(std::size_t series, std::size_t count);
constexpr std::size_t distinct_colours = 12;

Figure to_figure(const LinePlot& plot);
Figure to_figure(const HeatMap& map);
Figure to_figure(const BarChart& chart);
Figure to_figure(const StackedBars& chart);
Figure to_figure(const LanePlot& plot);
Figure to_figure(const StripPlot& plot);

/// One below the other. There must be at least one.
std::string to_svg(const std::vector<Figure>& figures);

}  // namespace numawise
