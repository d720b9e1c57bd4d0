#pragma once

#include <string>
#include <string_view>

#include "report/plot.hpp"

namespace numawise {

/// Text for an SVG element. Other than ASCII is shown as escapes, since one invalid byte makes a viewer
/// refuse the whole file.
std::string svg_escaped(const std::string& shown);

/// One plot as SVG elements, in pixels from its own upper left corner.
struct Figure {
  static constexpr double width = 960;
  static constexpr double margin = 24;
  static constexpr double title_height = 52;
  static constexpr double font_size = 15;
  /// What a character takes on average, in the widest of the usual sans-serif fonts.
  static constexpr double character_width = 8.8;

  enum class Anchor { start, middle, end };

  explicit Figure(const std::string& its_title);

  /// `y` is the middle of the letters. Here and below, `style` is more attributes, as they are written.
  void label(double x, double y, const std::string& shown, Anchor anchor, std::string_view style = "");
  void upright_label(double x, double y, const std::string& shown);
  void line(double x0, double y0, double x1, double y1, std::string_view style);
  void box(double x, double y, double box_width, double box_height, std::string_view style);

  std::string title;
  std::string body{};
  double height = 0;
};

constexpr std::string_view grid_style = R"(stroke="#dcdfe3")";
constexpr std::string_view axis_style = R"(stroke="#444")";
constexpr std::string_view muted_text_style = R"(fill="#555")";

double label_width(const std::string& shown);

/// Light for 0, dark for 1.
std::string shade_colour(double share);

/// Up to twelve series get colours that also the colour-blind tell apart; more get the shades in turn.
std::string series_colour(std::size_t series, std::size_t count);
constexpr std::size_t distinct_colours = 12;

Figure to_figure(const LinePlot& plot);
Figure to_figure(const HeatMap& map);
Figure to_figure(const BarChart& chart);

/// One below the other. There must be at least one.
std::string to_svg(const std::vector<Figure>& figures);

}  // namespace numawise
