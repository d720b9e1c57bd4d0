#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

// Plots as blocks of a report. Text is ASCII within 80 columns. SVG needs no fonts, styles or ids from
// outside, so several can stand in one page. CSV and JSON leave plots out. A value that is null or not finite
// is shown as missing, never as zero.
namespace numawise {

struct Axis {
  enum class Kind {
    linear,
    counts,       ///< Linear, with ticks at whole numbers only.
    logarithmic,  ///< Values of zero or less are missing.
    sizes,        ///< Logarithmic, in bytes, with ticks such as "10 kB".
  };

  std::string label{};
  std::string unit{};
  Kind kind = Kind::linear;
};

/// The lowest and highest value that belong to a point or a bar.
using Spread = std::optional<std::pair<double, double>>;

/// A linear y axis always includes zero.
struct LinePlot {
  struct Point {
    double x = 0;
    std::optional<double> y{};  ///< Null leaves a gap in the line.
    Spread spread{};            ///< A band behind the line, in SVG.
  };

  struct Series {
    std::string name{};
    std::vector<Point> points{};  ///< Joined in this order.
    bool is_modelled = false;     ///< Dashed, and without markers.
  };

  /// A vertical line, such as the size of a cache. One outside the data is left out.
  struct Mark {
    double x = 0;
    std::string label{};
  };

  /// A named stretch of the x axis.
  struct Span {
    double from = 0;
    double to = 0;
    std::string label{};
  };

  /// A straight line with its name along it. SVG only.
  struct Ceiling {
    std::string label{};
    std::pair<double, double> from{};
    std::pair<double, double> to{};
  };

  std::string title{};
  Axis x{};
  Axis y{};
  std::vector<Series> series{};
  std::vector<Mark> marks{};
  std::vector<Span> spans{};
  std::vector<Ceiling> ceilings{};
};

/// A matrix, darker where it is higher. Cells show their numbers while there is room for them.
struct HeatMap {
  struct Side {
    std::string label{};
    std::vector<std::string> names{};
  };

  std::string title{};
  std::string unit{};
  Side rows{};
  Side columns{};
  std::vector<std::vector<std::optional<double>>> values{};  ///< By row, then column.
  int decimals = 0;
};

/// Horizontal bars from zero, in groups.
struct BarChart {
  struct Bar {
    std::string series{};  ///< Bars of one name share a colour.
    std::optional<double> value{};
    Spread spread{};
  };

  struct Group {
    std::string name{};
    std::vector<Bar> bars{};
  };

  std::string title{};
  std::string unit{};
  std::vector<Group> groups{};
  int decimals = 0;
  std::vector<LinePlot::Mark> marks{};  ///< Lines across all bars.
};

/// A part of a whole, which has the same colour in every plot.
struct PlotPart {
  std::string name{};
  std::size_t colour = 0;  ///< Its place among the twelve distinct colours.
};

/// Horizontal bars from zero, each made of the same parts. SVG only.
struct StackedBars {
  struct Bar {
    std::string name{};
    std::vector<double> values{};  ///< By part.
  };

  std::string title{};
  std::string unit{};
  std::vector<PlotPart> parts{};
  std::vector<Bar> bars{};
};

/// Threads over time, one lane each. Lanes get thinner as they get more. SVG only.
struct LanePlot {
  struct Lane {
    std::string name{};
    std::vector<std::vector<double>> bins{};  ///< By bin, then part: shares that add up to at most 1.
  };

  std::string title{};
  double bin_seconds = 0;
  std::vector<PlotPart> parts{};
  std::vector<Lane> lanes{};
};

/// Things as rows of cells, each cell shared out among categories: an array's parts among NUMA nodes.
/// SVG only.
struct StripPlot {
  struct Strip {
    std::string label{};
    std::vector<std::vector<double>> cells{};  ///< By cell, then category. An empty cell is unknown.
  };

  struct Group {
    std::string name{};
    std::string note{};
    std::vector<Strip> strips{};
  };

  std::string title{};
  std::vector<std::string> categories{};
  std::vector<Group> groups{};
};

std::string to_text(const LinePlot& plot);
std::string to_text(const HeatMap& map);
std::string to_text(const BarChart& chart);

}  // namespace numawise
