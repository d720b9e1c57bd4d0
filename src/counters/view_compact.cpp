#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/view.hpp"

namespace numawise {
namespace {

/// Titles first. A row's first cell is left empty for its name.
using Grid = std::vector<std::vector<Cell>>;

/// A metric's name ends with its unit already.
std::string name_with_unit(const Series& row) {
  return printable(row.unit.empty() || row.name.ends_with(']') ? row.name
                                                               : text("{} [{}]", row.name, row.unit));
}

Grid totals_grid(const std::vector<const Series*>& rows, const std::string& title) {
  Grid grid{{"", title}};
  for (const Series* row : rows) grid.push_back({"", compact_cell(row->total)});
  return grid;
}

Grid cpu_grid(const std::vector<const Series*>& rows, const Columns& columns,
              const std::vector<std::size_t>& shown) {
  if (shown.size() == 1) return totals_grid(rows, text("CPU {}", columns.cpus[shown.front()]));
  Grid grid = totals_grid(rows, "Total");
  for (const std::size_t column : shown) {
    grid.front().emplace_back(text("CPU {}", columns.cpus[column]));
    for (std::size_t i = 0; i < rows.size(); ++i) grid[i + 1].push_back(compact_cell(rows[i]->at(column)));
  }
  return grid;
}

Grid extremes_grid(const std::vector<const Series*>& rows, const Columns& columns, bool with_mean) {
  Grid grid = totals_grid(rows, "Total");
  if (with_mean) grid.front().emplace_back("Mean");
  grid.front().insert(grid.front().end(), {"Min", "CPU", "Max", "CPU"});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const FigureSpread spread = rows[i]->spread();
    const auto figure = [&](std::optional<double> value) { return compact_cell({value, rows[i]->reason()}); };
    const auto place = [&](std::optional<std::size_t> column) -> Cell {
      if (spread.min == spread.max) return "";
      return rows[i]->is_socket_wide ? text("S{}", columns.socket(*column))
                                     : text("{}", columns.cpus[*column]);
    };
    std::vector<Cell>& row = grid[i + 1];
    if (with_mean) row.push_back(figure(spread.mean()));
    row.insert(row.end(), {figure(spread.min), place(spread.place_of_min), figure(spread.max),
                           place(spread.place_of_max)});
  }
  return grid;
}

/// The first is that of the names: what the figures leave of `width`, but no more than `longest_name`.
std::vector<std::size_t> grid_widths(const Grid& grid, std::size_t width, std::size_t longest_name) {
  constexpr std::size_t gap = 2;
  std::vector<std::size_t> widths(grid.front().size());
  for (std::size_t column = 1; column < widths.size(); ++column) {
    for (const std::vector<Cell>& row : grid)
      widths[column] = std::max(widths[column], row[column].shown.size());
    width -= std::min(width, widths[column] + gap);
  }
  widths.front() = std::min(width, longest_name);
  return widths;
}

}  // namespace

Cell compact_cell(const Reading& reading) {
  const double size = std::abs(reading.value.value_or(0));
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return Cell::scientific(reading.value, 3);
  if (size == std::trunc(size)) return reading_cell(reading);
  return Cell::fixed(reading.value, std::max(0, 3 - static_cast<int>(std::floor(std::log10(size)))));
}

Lines wrapped_lines(const std::string& sentence, std::size_t width) {
  const std::string shown = printable(sentence);
  Lines wrapped{{""}};
  for (const std::string_view word : words(shown)) {
    std::string& line = wrapped.lines.back();
    if (line.empty() || line.size() + 1 + word.size() <= width) {
      line.append(line.empty() ? "" : " ").append(word);
    } else {
      wrapped.lines.push_back(text("  {}", word));
    }
  }
  return wrapped;
}

CompactTable compact_table(const std::vector<const Series*>& rows, const Columns& columns,
                           const std::vector<std::size_t>& shown, std::size_t width) {
  std::size_t longest_name = 0;
  for (const Series* row : rows) longest_name = std::max(longest_name, name_with_unit(*row).size());
  // A longer name is not worth a column of figures. It gets a line to itself.
  constexpr std::size_t usual_name = 34;
  constexpr std::size_t shortest_indent = 2;
  const auto fits = [&](const Grid& grid, std::size_t name_width) {
    return grid_widths(grid, width, longest_name).front() >= std::min(longest_name, name_width);
  };
  Grid grid = cpu_grid(rows, columns, shown);
  // The extremes would take as much room as three CPUs do.
  const bool shows_every_cpu =
      shown.size() == 1 || fits(grid, shown.size() <= 3 ? shortest_indent : usual_name);
  if (!shows_every_cpu) {
    grid = extremes_grid(rows, columns, true);
    if (!fits(grid, usual_name)) grid = extremes_grid(rows, columns, false);
    if (!fits(grid, shortest_indent)) grid = totals_grid(rows, "Total");
  }

  const std::vector<std::size_t> widths = grid_widths(grid, width, longest_name);
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const std::string name = i == 0 ? "" : name_with_unit(*rows[i - 1]);
    if (name.size() > widths.front()) {
      std::ranges::copy(wrapped_lines(name, width).lines, std::back_inserter(lines));
    } else {
      grid[i].front() = name;
    }
    lines.push_back(to_text_row(grid[i], widths));
    lines.back().pop_back();  // Its newline.
    if (i == 0) lines.emplace_back(lines.back().size(), '-');
  }
  return {{std::move(lines)}, shows_every_cpu};
}

}  // namespace numawise
