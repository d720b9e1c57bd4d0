#include "report/svg.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/plot_scale.hpp"
#include "report/report.hpp"

namespace numawise {

std::string svg_escaped(const std::string& shown) {
  std::string out;
  for (const char c : fitted(shown, std::string::npos))
    out += c == '<' || c == '>' || c == '&' ? text("&#{};", static_cast<int>(c)) : std::string(1, c);
  return out;
}

Figure::Figure(std::string its_title) : title(std::move(its_title)), height(14) {
  constexpr double widening = 1.45;  // By the larger and bold letters.
  for (const std::string& each : wrapped(title, (width - 2 * margin) / widening)) {
    label(margin, height + 12, each, Anchor::start, R"(font-size="19" font-weight="bold")");
    height += 24;
  }
  height += 14;
}

void Figure::label(double x, double y, const std::string& shown, Anchor anchor, std::string_view style) {
  constexpr std::array anchors{"start", "middle", "end"};
  body += text("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" {}>{}</text>\n", x, y + font_size / 3,
               anchors.at(static_cast<std::size_t>(anchor)), style, svg_escaped(shown));
}

double Figure::wrapped_label(double x, double y, const std::string& shown, double room, Anchor anchor) {
  double used = 0;
  for (const std::string& each : wrapped(shown, room))
    label(x, y + std::exchange(used, used + line_height), each, anchor);
  return used;
}

double Figure::upright_label(double y, const std::string& shown, double room) {
  double x = margin + 8;
  for (const std::string& each : wrapped(shown, room)) {
    label(x, y, each, Anchor::middle, text("transform=\"rotate(-90 {:.1f} {:.1f})\"", x, y));
    x += line_height;
  }
  return x;
}

void Figure::line(double x0, double y0, double x1, double y1, std::string_view style) {
  body += text("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" {}/>\n", x0, y0, x1, y1, style);
}

void Figure::box(double x, double y, double box_width, double box_height, std::string_view style) {
  body += text("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" {}/>\n", x, y, box_width,
               box_height, style);
}

void Figure::legend(double left, const std::vector<LegendEntry>& entries) {
  constexpr double symbol_width = 36;
  double x = width;
  double y = 0;
  for (const LegendEntry& entry : entries) {
    if (entry.name.empty()) continue;
    if (x + symbol_width + label_width(entry.name) > width - margin) {
      x = left;
      y = height + 15;
    }
    body += text("<svg x=\"{:.1f}\" y=\"{:.1f}\" overflow=\"visible\">{}</svg>\n", x, y, entry.symbol);
    x += symbol_width;
    height = y - 10 + wrapped_label(x, y, entry.name, width - margin - x, Anchor::start);
    x += label_width(entry.name) + 16;
  }
}

std::string line_symbol(std::string_view style) { return text("<path d=\"M0 0h28\" {}/>", style); }

double label_width(std::string_view shown) {
  const auto is_among = [](char c, std::string_view letters) { return letters.find(c) != letters.npos; };
  double width = 0;
  for (const char c : fitted(std::string(shown), std::string::npos)) {
    width += is_among(c, " ijl.,:;'/|IJ")            ? 5.1
             : is_among(c, "frt()[]-!")              ? 6.2
             : is_among(c, "mwMW%@")                 ? 15
             : is_digit(c) || (c >= 'a' && c <= 'z') ? 9.6
                                                     : 12.6;
  }
  return width;
}

std::vector<std::string> wrapped(const std::string& shown, double room) {
  std::vector<std::string> lines(1);
  for (const char c : fitted(shown, std::string::npos)) {
    if (c != ' ' && !lines.back().empty() && label_width(lines.back() + c) > room) {
      const std::string full = lines.back();
      const std::size_t blank = full.rfind(' ');
      lines.back() = full.substr(0, blank);
      lines.push_back(blank == std::string::npos ? "" : full.substr(blank + 1));
    }
    lines.back() += c;
  }
  return lines;
}

std::string shade_colour(double share) {
  // Pale yellow through green to deep blue, ever darker, so that it also reads in grey.
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{253, 246, 200}, {178, 222, 170}, {76, 180, 186}, {38, 110, 172}, {20, 38, 104}}};
  const double place = std::clamp(share, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  const auto channel = [&](std::size_t i) {
    return std::lround(std::lerp(stops[below][i], stops[below + 1][i], place - static_cast<double>(below)));
  };
  return text("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

std::string series_colour(std::size_t series, std::size_t count) {
  // The first seven are Okabe and Ito's.
  constexpr std::array<const char*, distinct_colours> colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                              "#e69f00", "#56b4e9", "#000000", "#7b4fb3",
                                                              "#8c6d31", "#808080", "#a6d854", "#7a0f2b"};
  if (count <= colours.size()) return colours.at(series);
  return shade_colour(1 - 0.75 * static_cast<double>(series) / static_cast<double>(count - 1));
}

std::string to_svg(const Report& report) {
  std::vector<Figure> figures;
  std::vector<Block> blocks = report.blocks;
  blocks.insert(blocks.end(), report.figures.begin(), report.figures.end());
  for (const Block& block : blocks) {
    std::visit(
        [&](const auto& each) {
          if constexpr (requires { to_figure(each); }) figures.push_back(to_figure(each));
        },
        block);
  }
  for (const Block& block : blocks) {
    if (const auto* drawing = std::get_if<Drawing>(&block); drawing != nullptr && figures.empty())
      return to_svg(*drawing);
  }
  if (figures.empty()) throw Error("this result has no drawing", "choose another format");
  return to_svg(figures);
}

std::string to_svg(const std::vector<Figure>& figures) {
  std::string body;
  double height = 0;
  for (const Figure& figure : figures) {
    body += text("<g transform=\"translate(0 {:.0f})\">\n{}</g>\n", height, figure.body);
    height += figure.height + Figure::margin;
  }
  return text(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
      "viewBox=\"0 0 {0:.0f} {1:.0f}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"{2:.0f}\" "
      "fill=\"#1a1a1a\">\n<title>{3}</title>\n<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"#fff\"/>\n"
      "{4}</svg>\n",
      Figure::width, height, Figure::font_size, svg_escaped(figures.front().title), body);
}

}  // namespace numawise
