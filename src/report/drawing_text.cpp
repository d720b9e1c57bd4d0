#include <algorithm>

#include "report/drawing_layout.hpp"

namespace numawise {
namespace {

/// Lines of characters that grow as they are written to.
class Canvas {
 public:
  void put(std::size_t x, std::size_t y, std::string_view characters) {
    std::string& line = reach(x + characters.size(), y);
    line.replace(x, characters.size(), characters);
  }

  /// Keeps the corners of the row above.
  void rule(std::size_t left, std::size_t right, std::size_t y) {
    std::string& line = reach(right + 1, y);
    for (std::size_t x = left; x <= right; ++x)
      line[x] = x == left || x == right || line[x] == '+' ? '+' : '-';
  }

  void append_to(std::string& out) const {
    for (const std::string& line : lines_) {
      if (!line.empty()) out.append(line).append("\n");
    }
  }

 private:
  std::string& reach(std::size_t width, std::size_t y) {
    if (lines_.size() <= y) lines_.resize(y + 1);
    if (lines_[y].size() < width) lines_[y].resize(width, ' ');
    return lines_[y];
  }

  std::vector<std::string> lines_;
};

void draw(Canvas& canvas, const Strip& strip, std::size_t x) {
  canvas.put(x, 0, strip.title);
  std::size_t top = 1;
  for (const Strip::Row& row : strip.rows) {
    for (const auto& [box, is_cut_left, is_cut_right] : row.pieces) {
      const std::size_t left = x + box.column * strip.pitch;
      const std::size_t right = left + box.span * strip.pitch;
      canvas.rule(left, right, top);
      canvas.rule(left, right, top + row.lines + 1);
      for (std::size_t line = 0; line < row.lines; ++line) {
        canvas.put(left, top + line + 1, is_cut_left ? "<" : "|");
        canvas.put(right, top + line + 1, is_cut_right ? ">" : "|");
        if (line >= box.lines.size()) continue;
        canvas.put((left + right + 1 - box.lines[line].size()) / 2, top + line + 1, box.lines[line]);
      }
    }
    top += row.lines + 1;
  }
}

}  // namespace

std::string to_text(const Drawing& drawing) {
  std::string out;
  for (const std::vector<Strip>& shelf : lay_out(drawing, drawing.text_width)) {
    Canvas canvas;
    std::size_t x = 0;
    for (const Strip& strip : shelf) {
      draw(canvas, strip, x);
      x += strip.width() + strip_gap;
    }
    canvas.append_to(out);
    out += '\n';
  }
  for (const std::string& line : drawing.legend) out.append(line).append("\n");
  return out;
}

}  // namespace numawise
