#include <algorithm>

#include "base/format.hpp"
#include "report/drawing_layout.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

constexpr std::size_t width_in_characters = 200;
// In pixels.
constexpr std::size_t character_width = 8;
constexpr std::size_t line_height = 16;
constexpr std::size_t padding = 4;
constexpr std::size_t margin = 16;

const char* colour_of(Drawing::Tone tone) {
  switch (tone) {
    case Drawing::Tone::core: return "#cfe3f7";
    case Drawing::Tone::cache: return "#ffffff";
    case Drawing::Tone::memory: return "#d9edd0";
    case Drawing::Tone::chosen: return "#ffd27f";
    default: return "#e4e4e4";
  }
}

class Picture {
 public:
  void caption(std::size_t x, std::size_t top, const std::string& shown, bool is_bold) {
    body_ += text("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, top + line_height - padding,
                  is_bold ? " font-weight=\"bold\"" : "", svg_escaped(shown));
    right_ = std::max(right_, x + shown.size() * character_width);
  }

  /// Returns the strip's lower edge.
  std::size_t draw(const Strip& strip, std::size_t x, std::size_t top) {
    if (!strip.title.empty()) caption(x, top, strip.title, true);
    top += strip.title.empty() ? 0 : line_height + padding;
    for (const Strip::Row& row : strip.rows) {
      const std::size_t height = row.lines * line_height + 2 * padding;
      for (const Strip::Piece& piece : row.pieces) {
        const std::size_t pitch = strip.pitch * character_width;
        box(piece, x + piece.box.column * pitch, top, piece.box.span * pitch - padding, height);
      }
      top += height + padding;
    }
    return top;
  }

  [[nodiscard]] std::string finish(const std::string& title, std::size_t bottom) const {
    return text(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
        "font-family=\"monospace\" font-size=\"13\">\n<title>{2}</title>\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"#fafafa\"/>\n{3}</svg>\n",
        right_ + margin, bottom + margin, svg_escaped(title), body_);
  }

 private:
  void box(const Strip::Piece& piece, std::size_t x, std::size_t top, std::size_t width, std::size_t height) {
    body_ +=
        text("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"3\" fill=\"{}\" stroke=\"#555\"{}/>\n",
             x, top, width, height, colour_of(piece.box.tone),
             piece.is_cut_left || piece.is_cut_right ? " stroke-dasharray=\"4 3\"" : "");
    for (const std::string& line : piece.box.lines) {
      top += line_height;
      body_ += text("<text x=\"{}\" y=\"{}\" text-anchor=\"middle\">{}</text>\n", x + width / 2, top,
                    svg_escaped(line));
    }
    right_ = std::max(right_, x + width);
  }

  std::string body_;
  std::size_t right_ = 0;
};

}  // namespace

std::string to_svg(const Drawing& drawing) {
  Picture picture;
  picture.caption(margin, margin, drawing.title, true);
  std::size_t top = margin + 2 * line_height;
  for (const std::vector<Strip>& shelf : lay_out(drawing, width_in_characters)) {
    std::size_t x = margin;
    std::size_t bottom = top;
    for (const Strip& strip : shelf) {
      bottom = std::max(bottom, picture.draw(strip, x, top));
      x += (strip.width() + strip_gap) * character_width;
    }
    top = bottom + line_height;
  }
  for (const std::string& line : drawing.legend)
    picture.caption(margin, std::exchange(top, top + line_height), line, false);
  return picture.finish(drawing.title, top);
}

}  // namespace numawise
