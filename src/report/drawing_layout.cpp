#include "report/drawing_layout.hpp"

#include <algorithm>

namespace numawise {
namespace {

/// A border and a blank on each side, the borders shared with the neighbours.
constexpr std::size_t frame = 3;

std::size_t box_label_width(const Drawing::Box& box, bool with_prefix) {
  std::size_t width = 0;
  for (const std::string& line : box.lines) width = std::max(width, line.size());
  return with_prefix && !box.lines.empty() ? std::max(width, box.prefix.size() + box.lines.front().size())
                                           : width;
}

std::size_t pitch_for(const Drawing& drawing, bool with_prefixes) {
  std::size_t pitch = frame;
  for (const Drawing::Panel& panel : drawing.panels) {
    for (const Drawing::Row& row : panel.rows) {
      for (const Drawing::Box& box : row)
        pitch = std::max(pitch, (box_label_width(box, with_prefixes) + frame + box.span - 1) / box.span);
    }
  }
  return pitch;
}

/// Where to fold: so as to cut the fewest boxes, and among equals so that the strips come out even.
std::size_t fold_column(const Drawing::Panel& panel, std::size_t first, std::size_t most) {
  const std::size_t left = panel.columns - first;
  if (left <= most) return panel.columns;
  const std::size_t strips = (left + most - 1) / most;
  const std::size_t even = first + (left + strips - 1) / strips;
  const auto cost = [&](std::size_t fold) {
    std::size_t cuts = 0;
    for (const Drawing::Row& row : panel.rows) {
      const auto box = std::ranges::lower_bound(row, fold + 1, {},
                                                [](const Drawing::Box& b) { return b.column + b.span; });
      if (box != row.end() && box->column < fold) ++cuts;
    }
    return std::pair(cuts, std::max(fold, even) - std::min(fold, even));
  };
  std::size_t best = first + most;
  for (std::size_t fold = best; fold >= first + (most + 1) / 2; --fold) {
    if (cost(fold) < cost(best)) best = fold;
  }
  return best;
}

Strip cut_strip(const Drawing::Panel& panel, std::size_t first, std::size_t end, std::size_t pitch) {
  Strip strip{first == 0 ? panel.title : "", end - first, pitch};
  for (const Drawing::Row& row : panel.rows) {
    Strip::Row cut;
    for (const Drawing::Box& box : row) {
      const std::size_t from = std::max(box.column, first);
      const std::size_t to = std::min(box.column + box.span, end);
      if (from >= to) continue;
      Strip::Piece piece{
          {from - first, to - from, box.lines, box.tone}, from > box.column, to < box.column + box.span};
      const std::size_t room = piece.box.span * pitch - frame;
      if (box_label_width(box, false) > room) piece.box.lines.clear();
      if (box_label_width(box, true) <= room && !box.lines.empty())
        piece.box.lines.front() = box.prefix + box.lines.front();
      cut.lines = std::max(cut.lines, piece.box.lines.size());
      cut.pieces.push_back(std::move(piece));
    }
    if (!cut.pieces.empty()) strip.rows.push_back(std::move(cut));
  }
  return strip;
}

}  // namespace

std::size_t Strip::width() const { return std::max(columns * pitch + 1, title.size()); }

std::vector<std::vector<Strip>> lay_out(const Drawing& drawing, std::size_t width) {
  // Prefixes are worth wider columns unless fewer than eight, a common group of cores, would then fit.
  std::size_t columns = 0;
  for (const Drawing::Panel& panel : drawing.panels) columns = std::max(columns, panel.columns);
  const std::size_t pitch =
      pitch_for(drawing, pitch_for(drawing, true) * std::min<std::size_t>(columns, 8) < width);
  const std::size_t most = std::max<std::size_t>(1, (width - 1) / pitch);
  std::vector<std::vector<Strip>> shelves;
  std::size_t used = width;
  for (const Drawing::Panel& panel : drawing.panels) {
    const bool is_folded = panel.columns > most;
    for (std::size_t first = 0, end = 0; first < panel.columns; first = end) {
      end = fold_column(panel, first, most);
      Strip strip = cut_strip(panel, first, end, pitch);
      if (is_folded || used + strip.width() > width) {
        shelves.emplace_back();
        used = 0;
      }
      used += is_folded ? width : strip.width() + strip_gap;
      shelves.back().push_back(std::move(strip));
    }
  }
  return shelves;
}

}  // namespace numawise
