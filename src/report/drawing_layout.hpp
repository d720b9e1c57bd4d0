#pragma once

#include "report/drawing.hpp"

// The geometry that the text and SVG writers share. The unit is a character.
namespace numawise {

/// A panel, or as many of its columns as fit one line.
struct Strip {
  struct Piece {
    Drawing::Box box;  ///< Its column counts from the strip's first.
    bool is_cut_left = false;
    bool is_cut_right = false;
  };
  struct Row {
    std::vector<Piece> pieces{};
    std::size_t lines = 1;
  };

  std::string title;
  std::size_t columns = 0;
  std::size_t pitch = 0;  ///< From one column's left border to the next one's.
  std::vector<Row> rows{};

  [[nodiscard]] std::size_t width() const;
};

constexpr std::size_t strip_gap = 2;

/// Shelves of strips that stand side by side within `width`.
std::vector<std::vector<Strip>> lay_out(const Drawing& drawing, std::size_t width);

}  // namespace numawise
