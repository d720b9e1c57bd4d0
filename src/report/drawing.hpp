#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace numawise {

/// Boxes on grids, such as the cores of each socket with their caches below them. Labels are ASCII.
struct Drawing {
  enum class Tone { core, cache, memory, chosen, muted };

  struct Box {
    std::size_t column = 0;
    std::size_t span = 1;
    std::vector<std::string> lines;
    Tone tone = Tone::core;
    std::string prefix{};  ///< Goes before the first line where there is room.
  };

  /// From left to right, without overlap.
  using Row = std::vector<Box>;

  struct Panel {
    std::string title;
    std::size_t columns = 0;
    std::vector<Row> rows{};
  };

  std::string title;
  std::vector<Panel> panels{};
  std::vector<std::string> legend{};
  std::size_t text_width = 80;  ///< Wider panels are folded, and narrow ones stand side by side.
};

std::string to_text(const Drawing& drawing);
std::string to_svg(const Drawing& drawing);

}  // namespace numawise
