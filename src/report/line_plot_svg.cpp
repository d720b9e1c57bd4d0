#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/format.hpp"
#include "report/plot_scale.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

class SvgLinePlot {
 public:
  explicit SvgLinePlot(const LinePlot& plot)
      : plot_(plot), x_(x_scale(plot, 11)), y_(y_scale(plot, 8)), figure_(plot.title) {
    for (const Scale::Tick& tick : y_.ticks()) left_ = std::max(left_, 62 + label_width(tick.label));
    if (!plot.spans.empty()) top_ += row_height;
  }

  Figure draw() && {
    for (std::size_t i = 0; i < plot_.spans.size(); ++i) draw_span(plot_.spans[i], i % 2 == 0);
    draw_axes();
    for (const LinePlot::Ceiling& ceiling : plot_.ceilings) draw_ceiling(ceiling);
    // The first series ends up on top.
    for (std::size_t i = plot_.series.size(); i-- > 0;) draw_series(i);
    draw_marks();
    if (!has_points_) figure_.label(x_at(0.5), y_at(0.5), "n/a", Anchor::middle, muted_text_style);
    figure_.height = draw_legend(y_at(0) + 76) + Figure::margin;
    return std::move(figure_);
  }

 private:
  using Anchor = Figure::Anchor;

  /// A point in pixels, with the ends of its spread.
  struct Dot {
    double x, y, low, high;
  };

  static constexpr double area_height = 360;
  static constexpr double right = Figure::width - Figure::margin - 8;
  static constexpr double inset = 12;  ///< Keeps the first and last markers off the frame.
  static constexpr double row_height = 24;
  static constexpr std::size_t most_markers = 70;

  [[nodiscard]] double x_at(double position) const {
    return std::lerp(left_ + inset, right - inset, position);
  }
  [[nodiscard]] double y_at(double position) const { return top_ + (1 - position) * area_height; }
  [[nodiscard]] bool is_crowded() const { return plot_.series.size() > distinct_colours; }

  void draw_span(const LinePlot::Span& span, bool is_darker) {
    const double from = x_at(x_.nearest_position(span.from));
    const double to = x_at(x_.nearest_position(span.to));
    if (to <= from) return;
    figure_.box(from, top_ - row_height, to - from, area_height + row_height,
                is_darker ? R"(fill="#e9eff6")" : R"(fill="#f5f3ec")");
    const auto room = static_cast<std::size_t>((to - from) / Figure::character_width);
    figure_.label((from + to) / 2, top_ - row_height / 2, fitted(span.label, room), Anchor::middle);
  }

  void draw_axes() {
    for (const Scale::Tick& tick : y_.ticks()) {
      figure_.line(left_, y_at(tick.position), right, y_at(tick.position), grid_style);
      figure_.label(left_ - 8, y_at(tick.position), tick.label, Anchor::end);
    }
    for (const Scale::Tick& tick : x_.ticks()) {
      figure_.line(x_at(tick.position), y_at(0), x_at(tick.position), y_at(0) + 6, axis_style);
      figure_.label(x_at(tick.position), y_at(0) + 19, tick.label, Anchor::middle);
    }
    figure_.line(left_, y_at(0), right, y_at(0), axis_style);
    figure_.line(left_, y_at(0), left_, y_at(1), axis_style);
    figure_.label(x_at(0.5), y_at(0) + 46, fitted(with_unit(plot_.x.label, plot_.x.unit), 90),
                  Anchor::middle);
    figure_.upright_label(Figure::margin + 8, y_at(0.5), fitted(with_unit(plot_.y.label, plot_.y.unit), 46));
  }

  /// A label that would run into the one before it goes a row further down.
  void draw_marks() {
    std::array<double, 4> row_ends{};
    for (const LinePlot::Mark& mark : plot_.marks) {
      const double position = x_.position(mark.x).value_or(-1);
      if (position < 0 || position > 1) continue;
      const double x = x_at(position);
      figure_.line(x, y_at(0), x, y_at(1), R"(stroke="#555" stroke-dasharray="5 4")");
      const std::string shown = fitted(mark.label, 40);
      const bool is_before = x + 6 + label_width(shown) > right;
      const double start = is_before ? x - 6 - label_width(shown) : x + 6;
      auto* row = std::ranges::find_if(row_ends, [&](double end) { return end <= start; });
      if (row == row_ends.end()) continue;
      *row = start + label_width(shown);
      figure_.label(
          is_before ? x - 6 : x + 6, top_ + 13 + 20 * static_cast<double>(row - row_ends.begin()), shown,
          is_before ? Anchor::end : Anchor::start,
          R"(fill="#444" stroke="#fff" stroke-width="3" stroke-linejoin="round" paint-order="stroke")");
    }
  }

  /// A level line has its name at the right end, and a slope at the left, where no other lines are. A name
  /// that would lie on another moves along its line.
  void draw_ceiling(const LinePlot::Ceiling& ceiling) {
    const double x0 = x_at(x_.nearest_position(ceiling.from.first));
    const double y0 = y_at(y_.nearest_position(ceiling.from.second));
    const double x1 = x_at(x_.nearest_position(ceiling.to.first));
    const double y1 = y_at(y_.nearest_position(ceiling.to.second));
    has_points_ = true;
    figure_.line(x0, y0, x1, y1, R"(stroke="#5b6773" stroke-width="2")");
    const bool is_level = y0 == y1;
    const double start = is_level ? y1 : y0;
    const auto crowd = std::ranges::count_if(named_ends_, [&](const auto& end) {
      return end.first == is_level && std::abs(end.second - start) < 18;
    });
    named_ends_.emplace_back(is_level, start);
    const double shift = 4 + 190 * static_cast<double>(crowd);
    figure_.label(is_level ? x1 - shift : x0 + shift, start - 10, ceiling.label,
                  is_level ? Anchor::end : Anchor::start,
                  text("fill=\"#3b4651\" transform=\"rotate({:.1f} {:.1f} {:.1f})\"",
                       std::atan2(y1 - y0, x1 - x0) * 180 / std::numbers::pi, x0, y0));
  }

  void draw_series(std::size_t series) {
    std::vector<Dot> run;
    for (const LinePlot::Point& point : plot_.series[series].points) {
      const auto x = x_.position(point.x);
      const auto y = y_.position(point.y);
      if (x && y) {
        const auto [low, high] = point.spread.value_or(std::pair(*point.y, *point.y));
        run.push_back({x_at(*x), y_at(*y), y_at(y_.nearest_position(low)), y_at(y_.nearest_position(high))});
      } else {
        draw_run(series, std::exchange(run, {}));
      }
    }
    draw_run(series, run);
  }

  /// Points without a gap between them.
  void draw_run(std::size_t series, const std::vector<Dot>& run) {
    if (run.empty()) return;
    has_points_ = true;
    std::string path;
    for (const Dot& dot : run) path += text("{:.1f},{:.1f} ", dot.x, dot.y);
    if (std::ranges::any_of(run, [](const Dot& dot) { return dot.low != dot.high; })) {
      std::string band;
      for (const Dot& dot : run) band += text("{:.1f},{:.1f} ", dot.x, dot.high);
      for (std::size_t i = run.size(); i-- > 0;) band += text("{:.1f},{:.1f} ", run[i].x, run[i].low);
      figure_.body +=
          text("<polygon points=\"{}\" fill=\"{}\" opacity=\"0.18\"/>\n", band, colour_of(series));
    }
    figure_.body += text("<polyline points=\"{}\" fill=\"none\" {}/>\n", path, stroke_of(series));
    if (run.size() > 1 && !has_markers(series)) return;
    for (const Dot& dot : run) draw_marker(series, dot.x, dot.y);
  }

  [[nodiscard]] bool has_markers(std::size_t series) const {
    const LinePlot::Series& drawn = plot_.series[series];
    return !drawn.is_modelled && !is_crowded() && drawn.points.size() <= most_markers;
  }

  [[nodiscard]] std::string colour_of(std::size_t series) const {
    return series_colour(series, plot_.series.size());
  }

  [[nodiscard]] std::string stroke_of(std::size_t series) const {
    const bool is_modelled = plot_.series[series].is_modelled;
    return text(R"(stroke="{}" stroke-width="{}" stroke-linejoin="round"{})", colour_of(series),
                is_crowded() || is_modelled ? 1.5 : 2.5, is_modelled ? R"( stroke-dasharray="7 5")" : "");
  }

  /// Shapes tell the series apart where a projector or a printer loses the colours.
  void draw_marker(std::size_t series, double x, double y) {
    constexpr std::array shapes{"m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "m-4-4h8v8h-8z",
                                "m0-5.5l5.5 10h-11z", "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
                                "m0 5.5l5.5-10h-11z"};
    figure_.body += text("<path d=\"M{:.1f} {:.1f}{}\" fill=\"{}\" stroke=\"#fff\" stroke-width=\"0.8\"/>\n",
                         x, y, shapes.at(series % shapes.size()), colour_of(series));
  }

  /// Returns its lower edge. Of a crowd of series, it names some that are evenly spaced.
  double draw_legend(double y) {
    const std::size_t count = plot_.series.size();
    const std::size_t entries = is_crowded() ? 5 : count;
    double x = left_;
    for (std::size_t entry = 0; entry < entries; ++entry) {
      const std::size_t series = is_crowded() ? entry * (count - 1) / (entries - 1) : entry;
      const std::string name = fitted(plot_.series[series].name, 96);
      if (name.empty()) continue;
      if (x > left_ && x + 36 + label_width(name) > right) {
        x = left_;
        y += row_height;
      }
      figure_.line(x, y, x + 28, y, stroke_of(series));
      if (has_markers(series)) draw_marker(series, x + 14, y);
      figure_.label(x + 36, y, name, Anchor::start);
      x += 56 + label_width(name);
    }
    if (!is_crowded()) return x > left_ ? y : y - row_height;
    figure_.label(left_, y + row_height, text("{} series, shaded in order", count), Anchor::start,
                  muted_text_style);
    return y + row_height;
  }

  const LinePlot& plot_;
  Scale x_;
  Scale y_;
  Figure figure_;
  double left_ = 80;
  double top_ = Figure::title_height + 6;
  bool has_points_ = false;
  std::vector<std::pair<bool, double>> named_ends_;
};

}  // namespace

Figure to_figure(const LinePlot& plot) { return SvgLinePlot(plot).draw(); }

}  // namespace numawise
