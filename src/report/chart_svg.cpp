#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "report/cell.hpp"
#include "report/plot_scale.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

using Anchor = Figure::Anchor;

std::string filled(const std::string& colour) { return text(R"(fill="{}")", colour); }

class SvgHeatMap {
 public:
  explicit SvgHeatMap(const HeatMap& map)
      : map_(map), shading_(map), figure_(with_unit(map.title, map.unit)) {
    for (const std::string& name : map.rows.names)
      left_ = std::max(left_, 62 + label_width(short_name(name)));
    top_ = figure_.height + 54;
    const auto share = [](double room, std::size_t cells) {
      return room / static_cast<double>(std::max<std::size_t>(cells, 1));
    };
    cell_width_ = std::min(120.0, share(Figure::width - left_ - key_width, columns()));
    cell_height_ = std::min({56.0, cell_width_, share(720, rows())});
  }

  Figure draw() && {
    for (std::size_t row = 0; row < rows(); ++row) shade_row(row);
    write_numbers();
    name_sides();
    if (shading_.has_values) draw_key();
    figure_.height = top_ + side_height();
    return std::move(figure_);
  }

 private:
  static constexpr double key_width = 130;
  static constexpr double least_key_height = 112;
  static constexpr std::size_t levels = 32;

  [[nodiscard]] std::size_t rows() const { return map_.rows.names.size(); }
  [[nodiscard]] std::size_t columns() const { return map_.columns.names.size(); }
  [[nodiscard]] double x_at(std::size_t column) const {
    return left_ + static_cast<double>(column) * cell_width_;
  }
  [[nodiscard]] double y_at(std::size_t row) const { return top_ + static_cast<double>(row) * cell_height_; }

  /// The map, its key and the label of its rows all fit in this.
  [[nodiscard]] double side_height() const {
    return std::max({y_at(rows()) - top_, least_key_height, label_width(map_.rows.label)});
  }

  /// Rows and columns are named by numbers and a word or two, so only a damaged file has longer names.
  static std::string short_name(const std::string& name) { return fitted(name, 30); }

  static std::string style_of(std::optional<std::size_t> level) {
    const std::string colour = level ? shade_colour(static_cast<double>(*level) / (levels - 1)) : "#ececec";
    return filled(colour) + R"( shape-rendering="crispEdges")";
  }

  [[nodiscard]] std::optional<std::size_t> level_at(std::size_t row, std::size_t column) const {
    const std::optional<double> value = cell_of(map_, row, column);
    return value ? std::optional(shading_.level(*value, levels)) : std::nullopt;
  }

  /// Small neighbours of one shade share a rectangle, which keeps a map of 256 CPUs small.
  void shade_row(std::size_t row) {
    const double gap = cell_height_ >= 16 ? 2 : 0;
    for (std::size_t column = 0, end = 1; column < columns(); column = end++) {
      while (gap == 0 && end < columns() && level_at(row, end) == level_at(row, column)) ++end;
      const double overlap = gap == 0 ? 0.2 : -gap;
      figure_.box(x_at(column), y_at(row), x_at(end) - x_at(column) + overlap, cell_height_ + overlap,
                  style_of(level_at(row, column)));
    }
  }

  void write_numbers() {
    const std::string widest = std::max(Cell::fixed(shading_.low, map_.decimals).shown,
                                        Cell::fixed(shading_.high, map_.decimals).shown,
                                        [](const auto& a, const auto& b) { return a.size() < b.size(); });
    if (cell_height_ < 20 || cell_width_ < std::max(label_width(widest), label_width("n/a")) + 6) return;
    for (std::size_t row = 0; row < rows(); ++row) {
      for (std::size_t column = 0; column < columns(); ++column) {
        figure_.label(x_at(column) + cell_width_ / 2 - 1, y_at(row) + cell_height_ / 2 - 1,
                      Cell::fixed(cell_of(map_, row, column), map_.decimals).shown, Anchor::middle,
                      level_at(row, column).value_or(0) > levels * 3 / 5 ? R"(fill="#fff")" : "");
      }
    }
  }

  /// From one named cell to the next. Powers of two follow the machine's structure.
  static std::size_t name_stride(double needed, double cell) {
    return static_cast<std::size_t>(std::exp2(std::max(0.0, std::ceil(std::log2(needed / cell)))));
  }

  void name_sides() {
    double widest = 0;
    for (const std::string& name : map_.columns.names)
      widest = std::max(widest, label_width(short_name(name)));
    for (std::size_t column = 0; column < columns(); column += name_stride(widest + 4, cell_width_))
      figure_.label(x_at(column) + cell_width_ / 2, top_ - 14, short_name(map_.columns.names[column]),
                    Anchor::middle);
    for (std::size_t row = 0; row < rows(); row += name_stride(Figure::line_height, cell_height_))
      figure_.label(left_ - 8, y_at(row) + cell_height_ / 2, short_name(map_.rows.names[row]), Anchor::end);
    const double width = std::max(x_at(columns()) - left_, label_width(map_.columns.label));
    figure_.label(left_ + width / 2, top_ - 40, map_.columns.label, Anchor::middle);
    const double height = std::max(y_at(rows()) - top_, label_width(map_.rows.label));
    figure_.upright_label(top_ + height / 2, map_.rows.label, height);
  }

  void draw_key() {
    const double x = x_at(columns()) + 24;
    const double height = std::clamp(y_at(rows()) - top_, least_key_height, 320.0);
    for (std::size_t level = 0; level < levels; ++level) {
      figure_.box(x, top_ + height * static_cast<double>(levels - 1 - level) / levels, 16,
                  height / levels + 0.2, style_of(level));
    }
    for (const double share : {0.0, 0.5, 1.0}) {
      figure_.label(x + 22, top_ + std::lerp(height - 7, 7, share),
                    Cell::fixed(std::lerp(shading_.low, shading_.high, share), map_.decimals).shown,
                    Anchor::start);
    }
    figure_.label(x, top_ - 14, map_.unit, Anchor::start, muted_text_style);
  }

  const HeatMap& map_;
  Shading shading_;
  Figure figure_;
  double left_ = 80;
  double top_ = 0;
  double cell_width_ = 0;
  double cell_height_ = 0;
};

class SvgBarChart {
 public:
  explicit SvgBarChart(const BarChart& chart)
      : chart_(chart), scale_(value_scale(chart, 7)), names_(series_names(chart)), figure_(chart.title) {
    for (const BarChart::Group& group : chart.groups) {
      for (const std::string& line : wrapped(group.name, name_room))
        left_ = std::max(left_, Figure::margin + 10 + label_width(line));
      for (const BarChart::Bar& bar : group.bars)
        right_ =
            std::clamp(Figure::width - Figure::margin - label_width(value_text(bar)), least_right, right_);
    }
  }

  Figure draw() && {
    const double top = figure_.height;
    double bottom = top;
    for (const BarChart::Group& group : chart_.groups) bottom += height_of(group);
    for (const Scale::Tick& tick : scale_.ticks()) {
      figure_.line(x_at(tick.position), top, x_at(tick.position), bottom, grid_style);
      figure_.label(x_at(tick.position), bottom + 15, tick.label, Anchor::middle);
    }
    figure_.height =
        bottom + 36 +
        figure_.wrapped_label(x_at(0.5), bottom + 40, chart_.unit, right_ - left_, Anchor::middle);
    double y = top;
    for (const BarChart::Group& group : chart_.groups) {
      const double middle = y + height_of(group) / 2;
      figure_.wrapped_label(left_ - 10, middle - (name_height(group) - Figure::line_height) / 2, group.name,
                            name_room, Anchor::end);
      for (std::size_t i = 0; i < group.bars.size(); ++i)
        draw_bar(group.bars[i], middle - bars_height(group) / 2 + (static_cast<double>(i) + 0.5) * pitch);
      y += height_of(group);
    }
    figure_.line(left_, top, left_, bottom, axis_style);
    draw_marks_and_legend(top, bottom);
    return std::move(figure_);
  }

 private:
  static constexpr double name_room = 400;
  static constexpr double least_right = 600;
  static constexpr double pitch = 24;
  static constexpr double group_gap = 14;

  static double bars_height(const BarChart::Group& group) {
    return static_cast<double>(group.bars.size()) * pitch;
  }
  static double name_height(const BarChart::Group& group) {
    return static_cast<double>(wrapped(group.name, name_room).size()) * Figure::line_height;
  }
  static double height_of(const BarChart::Group& group) {
    return std::max(bars_height(group), name_height(group)) + group_gap;
  }
  [[nodiscard]] std::string value_text(const BarChart::Bar& bar) const {
    return Cell::fixed(if_finite(bar.value), chart_.decimals).shown;
  }
  [[nodiscard]] double x_at(double position) const { return std::lerp(left_, right_, position); }
  [[nodiscard]] std::string fill_of(const std::string& series) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(names_, series) - names_.begin());
    return filled(series_colour(index, names_.size()));
  }

  void draw_bar(const BarChart::Bar& bar, double y) {
    const std::optional<double> value = if_finite(bar.value);
    double end = x_at(scale_.nearest_position(value.value_or(0)));
    if (value) figure_.box(left_, y - pitch / 2 + 2, end - left_, pitch - 4, fill_of(bar.series));
    if (value && bar.spread) {
      const double low = x_at(scale_.nearest_position(bar.spread->first));
      const double high = x_at(scale_.nearest_position(bar.spread->second));
      figure_.body +=
          text("<path d=\"M{0:.1f} {2:.1f}v8m0-4H{1:.1f}m0-4v8\" fill=\"none\" stroke=\"#222\"/>\n", low,
               high, y - 4);
      end = std::max(end, high);
    }
    figure_.label(end + 6, y, value_text(bar), Anchor::start, value ? "" : muted_text_style);
  }

  /// Marks may coincide, so the legend tells them apart by their dashes.
  void draw_marks_and_legend(double top, double bottom) {
    std::vector<Figure::LegendEntry> entries;
    for (const std::string& name : names_)
      entries.push_back({name, text(R"svg(<path d="M12 0v8h16v-16h-16z" {}/>)svg", fill_of(name))});
    constexpr std::array dashes{"2 3", "8 4", "none"};
    for (std::size_t i = 0; i < chart_.marks.size(); ++i) {
      const LinePlot::Mark& mark = chart_.marks[i];
      const std::string style =
          text(R"(stroke="#222" stroke-opacity="0.7" stroke-dasharray="{}")", dashes[i % dashes.size()]);
      const double x = x_at(scale_.nearest_position(mark.x));
      figure_.line(x, top, x, bottom, style);
      entries.push_back(
          {text("{}: {}", mark.label, Cell::fixed(mark.x, chart_.decimals).shown), line_symbol(style)});
    }
    figure_.legend(left_, entries);
  }

  const BarChart& chart_;
  Scale scale_;
  std::vector<std::string> names_;
  Figure figure_;
  double left_ = 80;
  double right_ = Figure::width - 110;
};

}  // namespace

Figure to_figure(const HeatMap& map) { return SvgHeatMap(map).draw(); }
Figure to_figure(const BarChart& chart) { return SvgBarChart(chart).draw(); }

}  // namespace numawise
