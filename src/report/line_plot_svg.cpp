#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "base/format.hpp"
#include "report/plot_scale.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

class SvgLinePlot {
 public:
  explicit SvgLinePlot(const LinePlot& plot)
      : plot_(plot), x_(x_scale(plot, 11)), y_(y_scale(plot, 8)), figure_(plot.title) {
    const double label_lines = static_cast<double>(wrapped(y_label(), area_height).size());
    for (const Scale::Tick& tick : y_.ticks())
      left_ = std::max(left_, 43 + label_lines * Figure::line_height + label_width(tick.label));
  }

  Figure draw() && {
    name_spans_and_marks();
    for (std::size_t i = 0; i < plot_.spans.size(); ++i) draw_span(plot_.spans[i], i % 2 == 0);
    draw_axes();
    for (const LinePlot::Ceiling& ceiling : plot_.ceilings) draw_ceiling(ceiling);
    // The first series ends up on top.
    for (std::size_t i = plot_.series.size(); i-- > 0;) draw_series(i);
    if (!has_points_) figure_.label(x_at(0.5), y_at(0.5), "n/a", Anchor::middle, muted_text_style);
    draw_legend();
    return std::move(figure_);
  }

 private:
  using Anchor = Figure::Anchor;
  using Pixel = std::complex<double>;  ///< x and y, which a product with std::polar() turns.

  /// A point in pixels, with the ends of its spread.
  struct Dot {
    double x, y, low, high;
  };

  static constexpr double area_height = 360;
  static constexpr double right = Figure::width - Figure::margin - 8;
  static constexpr double inset = 12;  ///< Keeps the first and last markers off the frame.
  static constexpr std::size_t most_markers = 70;

  [[nodiscard]] double x_at(double position) const {
    return std::lerp(left_ + inset, right - inset, position);
  }
  [[nodiscard]] double y_at(double position) const { return top_ + (1 - position) * area_height; }
  [[nodiscard]] bool is_crowded() const { return plot_.series.size() > distinct_colours; }

  [[nodiscard]] std::string y_label() const { return with_unit(plot_.y.label, plot_.y.unit); }

  /// Null for a mark outside the data.
  [[nodiscard]] std::optional<double> x_of(const LinePlot::Mark& mark) const {
    const double position = x_.position(mark.x).value_or(-1);
    return position < 0 || position > 1 ? std::nullopt : std::optional(x_at(position));
  }

  /// Their names stand above the plot, the marks' nearest to it.
  void name_spans_and_marks() {
    std::vector<std::pair<double, std::string>> names;
    for (const LinePlot::Span& span : plot_.spans) {
      const double from = x_at(x_.nearest_position(span.from));
      const double to = x_at(x_.nearest_position(span.to));
      if (to > from) names.emplace_back((from + to) / 2, span.label);
    }
    spans_top_ = figure_.height;
    write_in_rows(std::exchange(names, {}), "");
    for (const LinePlot::Mark& mark : plot_.marks) {
      if (const std::optional<double> x = x_of(mark)) names.emplace_back(*x, mark.label);
    }
    write_in_rows(names, muted_text_style);
    top_ = figure_.height + 8;
  }

  /// Centres each name on its x, in the first row where it touches no other.
  void write_in_rows(std::vector<std::pair<double, std::string>> names, std::string_view style) {
    std::ranges::sort(names);
    std::vector<double> row_ends;
    for (const auto& [centre, name] : names) {
      for (const std::string& line : wrapped(name, right - left_)) {
        const double half = label_width(line) / 2;
        const double x = std::min(std::max(centre, left_ + half), right - half);
        auto row = std::ranges::find_if(row_ends, [&](double end) { return end + 6 <= x - half; });
        if (row == row_ends.end()) row = row_ends.insert(row, 0);
        *row = x + half;
        const double y =
            figure_.height + Figure::line_height * (static_cast<double>(row - row_ends.begin()) + 0.5);
        figure_.label(x, y, line, Anchor::middle, style);
      }
    }
    figure_.height += Figure::line_height * static_cast<double>(row_ends.size());
  }

  void draw_span(const LinePlot::Span& span, bool is_darker) {
    const double from = x_at(x_.nearest_position(span.from));
    const double to = x_at(x_.nearest_position(span.to));
    if (to <= from) return;
    const std::string front = std::exchange(figure_.body, "");  // The names must stay in sight.
    figure_.box(from, spans_top_, to - from, y_at(0) - spans_top_,
                is_darker ? R"(fill="#e9eff6")" : R"(fill="#f5f3ec")");
    figure_.body += front;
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
    for (const LinePlot::Mark& mark : plot_.marks) {
      if (const std::optional<double> x = x_of(mark))
        figure_.line(*x, y_at(0), *x, y_at(1) - 8, R"(stroke="#555" stroke-dasharray="5 4")");
    }
    figure_.upright_label(y_at(0.5), y_label(), area_height);
    figure_.height = y_at(0) + 42 +
                     figure_.wrapped_label(x_at(0.5), y_at(0) + 46, with_unit(plot_.x.label, plot_.x.unit),
                                           right - left_, Anchor::middle);
  }

  /// The two ends of a ceiling, in pixels.
  [[nodiscard]] std::pair<Pixel, Pixel> ends_of(const LinePlot::Ceiling& ceiling) const {
    const auto pixel = [&](const std::pair<double, double>& point) {
      return Pixel(x_at(x_.nearest_position(point.first)), y_at(y_.nearest_position(point.second)));
    };
    return {pixel(ceiling.from), pixel(ceiling.to)};
  }

  [[nodiscard]] bool is_on_a_ceiling(Pixel place) const {
    return std::ranges::any_of(plot_.ceilings, [&](const LinePlot::Ceiling& ceiling) {
      const auto [from, to] = ends_of(ceiling);
      const Pixel offset =
          (place - from) * std::polar(1.0, -std::arg(to - from));  // Along the line, and across.
      return offset.real() > 0 && offset.real() < std::abs(to - from) && std::abs(offset.imag()) < 8;
    });
  }

  /// Takes the room for a label `length` long that starts at `start` and runs at `angle`, if it lies inside
  /// the plot and touches no ceiling and no earlier label. A label is thought of as a row of discs.
  bool claim(Pixel start, double angle, double length) {
    std::vector<Pixel> discs;
    for (int step = 0; 6 * step < length + 6; ++step) discs.push_back(start + std::polar(6.0 * step, angle));
    for (const Pixel disc : discs) {
      const bool is_inside = disc.real() > left_ + 10 && disc.real() <= right && disc.imag() >= top_ &&
                             disc.imag() < y_at(0) - 10;
      const auto touches = [&](Pixel other) { return std::abs(other - disc) < Figure::line_height; };
      if (!is_inside || is_on_a_ceiling(disc) || std::ranges::any_of(claimed_, touches)) return false;
    }
    claimed_.insert(claimed_.end(), discs.begin(), discs.end());
    return true;
  }

  /// A level line has its name at the right end, and a slope at the left, where few other lines are. If there
  /// is no room above, the name goes below the line, then along it, and at last to the legend.
  void draw_ceiling(const LinePlot::Ceiling& ceiling) {
    constexpr std::string_view style = R"(stroke="#5b6773" stroke-width="2")";
    const auto [from, to] = ends_of(ceiling);
    has_points_ = true;
    figure_.line(from.real(), from.imag(), to.real(), to.imag(), style);
    const double angle = std::arg(to - from);
    const double length = label_width(ceiling.label);
    const double play = std::abs(to - from) - length;
    for (int shift = 4; shift <= std::max(play, 4.0); shift += 12) {
      for (const double across : {-11.0, 11.0}) {
        const Pixel start = from + Pixel(angle == 0 ? play - shift : shift, across) * std::polar(1.0, angle);
        if (!claim(start, angle, length)) continue;
        return figure_.label(start.real(), start.imag(), ceiling.label, Anchor::start,
                             text("fill=\"#3b4651\" transform=\"rotate({:.1f} {:.1f} {:.1f})\"",
                                  angle * 180 / std::numbers::pi, start.real(), start.imag()));
      }
    }
    unnamed_ceilings_.push_back({ceiling.label, line_symbol(style)});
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
    for (const Dot& dot : run) figure_.body += marker(series, dot.x, dot.y);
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
  [[nodiscard]] std::string marker(std::size_t series, double x, double y) const {
    constexpr std::array shapes{"m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "m-4-4h8v8h-8z",
                                "m0-5.5l5.5 10h-11z", "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
                                "m0 5.5l5.5-10h-11z"};
    return text("<path d=\"M{:.1f} {:.1f}{}\" fill=\"{}\" stroke=\"#fff\" stroke-width=\"0.8\"/>\n", x, y,
                shapes.at(series % shapes.size()), colour_of(series));
  }

  /// Of a crowd of series, it names some that are evenly spaced.
  void draw_legend() {
    const std::size_t count = plot_.series.size();
    const std::size_t named = is_crowded() ? 5 : count;
    std::vector<Figure::LegendEntry> entries;
    for (std::size_t entry = 0; entry < named; ++entry) {
      const std::size_t series = is_crowded() ? entry * (count - 1) / (named - 1) : entry;
      entries.push_back({plot_.series[series].name, line_symbol(stroke_of(series)) +
                                                        (has_markers(series) ? marker(series, 14, 0) : "")});
    }
    if (is_crowded()) entries.push_back({text("({} series, shaded in order)", count), ""});
    entries.insert(entries.end(), unnamed_ceilings_.begin(), unnamed_ceilings_.end());
    figure_.legend(left_, entries);
  }

  const LinePlot& plot_;
  Scale x_;
  Scale y_;
  Figure figure_;
  double left_ = 80;
  double spans_top_ = 0;
  double top_ = 0;
  bool has_points_ = false;
  std::vector<Pixel> claimed_;
  std::vector<Figure::LegendEntry> unnamed_ceilings_;
};

}  // namespace

Figure to_figure(const LinePlot& plot) { return SvgLinePlot(plot).draw(); }

}  // namespace numawise
