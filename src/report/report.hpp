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

/// Sentences, which text wraps. CSV leaves them out.
struct Paragraph {
  std::string sentences;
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
  /// A small table that belongs to this one, titles first. CSV has it between the TABLE row and the titles.
  std::vector<std::vector<Cell>> preface{};
};

/// A problem and what to do about it. CSV leaves it out.
struct Advice {
  std::string title;
  std::string evidence;
  std::string remedy{};
  std::string command_line{};  ///< It gets a line of its own and is never wrapped, so that it can be pasted.
};

/// Lines of source code with their shares of the time. Pages only.
struct SourceListing {
  struct Line {
    std::string place;
    std::optional<double> share;
    std::string code;
  };

  std::string title;
  std::vector<Line> lines{};
  bool is_open = true;  ///< Otherwise only the title shows, until it is clicked.
};

using Block = std::variant<Heading, Lines, Paragraph, Fields, Table, Advice, SourceListing, Drawing, LinePlot,
                           HeatMap, BarChart, StackedBars, LanePlot, StripPlot>;

/// A command's result, ready for any writer: `data` for programs, `blocks` for text and CSV.
struct Report {
  std::string kind{};  ///< The JSON gets "schema": "numawise.<kind>/1".
  Value::Object data{};
  std::vector<Block> blocks{};
  std::vector<Block> figures{};  ///< More plots, which would say nothing new in text.
  std::string title{};           ///< Of a page.
  /// A page opens with this: the main figures, in a sentence or two.
  std::string summary{};
  /// Why the figures are not to be trusted, a sentence each. A page shows them in a banner at its top.
  std::vector<std::string> doubts{};
};

std::string to_text(const Report& report);
/// LIKWID's readers want "-" for n/a, and labelled lines of three fields. All other rows get as many fields
/// as the longest, and at least `width`.
std::string to_csv(const Report& report, bool is_for_likwid = false, std::size_t width = 0);
/// The data, led by the schema.
Value to_document(const Report& report);
std::string to_json(const Report& report);
/// One page that needs no other file. A Paragraph right after a plot, a drawing or a table is its caption.
std::string to_html(const Report& report);
/// All the report's plots, one below the other, or else its first drawing. Throws if it has neither.
std::string to_svg(const Report& report);

/// Characters, not bytes.
std::size_t text_width(std::string_view shown);

// For results that are written row by row, as they come.
std::string to_csv_row(const std::vector<Cell>& row);
/// Right-aligned, but for the first cell.
std::string to_text_row(const std::vector<Cell>& row, const std::vector<std::size_t>& widths);

/// The pieces of one JSON document with an array that grows by a line at a time.
class JsonStream {
 public:
  static std::string open(const Report& head, const std::string& key);
  std::string item(const Value& value);
  /// `rest` follows the array, and must not be empty.
  static std::string close(const Value::Object& rest);

 private:
  bool has_items_ = false;
};

}  // namespace numawise
