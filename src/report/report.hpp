#pragma once

#include <string>
#include <variant>
#include <vector>

#include "report/cell.hpp"
#include "report/drawing.hpp"
#include "report/plot.hpp"
#include "report/value.hpp"

namespace numawise {

/// A title between rules. Text only.
struct Heading {
  std::string title;
};

/// Lines to print as they are. Text only.
struct Lines {
  std::vector<std::string> lines;
};

/// "Label: value" lines. In CSV they follow a row "STRUCT,<name>,<count>".
struct Fields {
  std::string name;
  std::vector<std::pair<std::string, Cell>> rows{};
};

/// In CSV it follows a row "TABLE,<names...>,<count>".
struct Table {
  enum class Style { plain, boxed, csv_only };

  std::vector<std::string> names;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows{};
  Style style = Style::plain;
};

using Block = std::variant<Heading, Lines, Fields, Table, Drawing, LinePlot, HeatMap, BarChart>;

/// A command's result, ready for any writer: `data` for programs, `blocks` for text and CSV.
struct Report {
  std::string kind;  ///< The JSON gets "schema": "numawise.<kind>/1".
  Value::Object data{};
  std::vector<Block> blocks{};
};

std::string to_text(const Report& report);
std::string to_csv(const Report& report);
std::string to_json(const Report& report);
/// The report's first drawing, or else all its plots, one below the other. Throws if it has neither.
std::string to_svg(const Report& report);

}  // namespace numawise
