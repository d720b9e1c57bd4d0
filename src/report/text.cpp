#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/report.hpp"
#include "report/text_layout.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

constexpr std::size_t value_column = 20;

std::string padded(const std::string& shown, std::size_t width, bool on_the_left) {
  const std::string blanks(width - std::min(width, text_width(shown)), ' ');
  return on_the_left ? blanks + shown : shown + blanks;
}

void add_line(std::string& out, std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  out.append(line).append("\n");
}

void write(std::string& out, const Heading& heading) {
  const std::string rule(screen_columns, '*');
  out += text("{}\n{}\n{}\n", rule, printable(heading.title), rule);
}

void write(std::string& out, const Lines& lines) {
  for (const std::string& line : lines.lines) out.append(line).append("\n");
}

void write(std::string& out, const Paragraph& paragraph) {
  write(out, wrapped_lines(paragraph.sentences));
  out += '\n';
}

void write(std::string& out, const Advice& advice) {
  const std::string indent(3, ' ');
  write(out, wrapped_lines(advice.title, "", indent));
  write(out, wrapped_lines(advice.evidence, indent, indent));
  if (!advice.remedy.empty()) write(out, wrapped_lines(advice.remedy, indent + "Remedy: ", indent));
  if (!advice.command_line.empty()) add_line(out, text("{0}{0}{1}", indent, printable(advice.command_line)));
}

void write(std::string& /*out*/, const SourceListing& /*listing*/) {}
void write(std::string& /*out*/, const StackedBars& /*chart*/) {}
void write(std::string& /*out*/, const LanePlot& /*plot*/) {}
void write(std::string& /*out*/, const StripPlot& /*plot*/) {}

void write(std::string& out, const Fields& fields) {
  for (const auto& [label, cell] : fields.rows) {
    add_line(out, padded(printable(label) + ": ", value_column, false) + printable(cell.shown));
  }
}

void write(std::string& out, const Drawing& drawing) { out += to_text(drawing); }

/// Ceilings are not drawn in text, and there may be nothing else.
bool is_worth_drawing(const LinePlot& plot) { return plot.ceilings.empty() || !plot.series.empty(); }
template <typename Plot>
bool is_worth_drawing(const Plot& /*plot*/) {
  return true;
}

/// A blank line sets a plot off from what is above it.
template <typename Plot>
void write(std::string& out, const Plot& plot) {
  if (!is_worth_drawing(plot)) return;
  if (!out.empty() && !out.ends_with("\n\n")) out += '\n';
  out += to_text(plot);
}

struct Column {
  std::size_t width = 0;
  bool holds_numbers = true;
};

std::vector<Column> measure(const Table& table) {
  std::vector<Column> columns;
  columns.reserve(table.columns.size());
  for (const std::string& title : table.columns) columns.push_back({.width = text_width(printable(title))});
  for (const std::vector<Cell>& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      columns.at(i).width = std::max(columns[i].width, text_width(printable(row[i].shown)));
      columns[i].holds_numbers &= row[i].is_number || row[i].shown.empty();
    }
  }
  return columns;
}

void write(std::string& out, const Table& table) {
  if (!table.preface.empty()) {
    Table preface{.names = {},
                  .columns = {},
                  .rows = {table.preface.begin() + 1, table.preface.end()},
                  .style = table.style};
    for (const Cell& title : table.preface.front()) preface.columns.push_back(title.shown);
    write(out, preface);
    if (table.rows.empty()) return;
    out += '\n';
  }
  const bool boxed = table.style == Table::Style::boxed;
  const std::vector<Column> columns = measure(table);
  const auto write_row = [&](const std::vector<Cell>& row) {
    std::string line = boxed ? "| " : "";
    for (std::size_t i = 0; i < row.size(); ++i) {
      // Scripts look for the first column at the start of the line.
      line += padded(printable(row[i].shown), columns[i].width, i > 0 && columns[i].holds_numbers);
      line += boxed ? " | " : "   ";
    }
    add_line(out, line);
  };
  std::string rule;
  if (boxed) {
    for (const Column& column : columns) rule.append("+").append(column.width + 2, '-');
    rule += "+\n";
  }
  out += rule;
  write_row({table.columns.begin(), table.columns.end()});
  out += rule;
  std::ranges::for_each(table.rows, write_row);
  out += rule;
}

Table::Style style_of(const Block& block) {
  const auto* table = std::get_if<Table>(&block);
  return table != nullptr ? table->style : Table::Style::plain;
}

}  // namespace

std::size_t text_width(std::string_view shown) {
  return static_cast<std::size_t>(std::ranges::count_if(valid_utf8(std::string(shown)), [](char c) {
    return (static_cast<unsigned char>(c) & 0xc0U) != 0x80;
  }));
}

std::string to_text_row(const std::vector<Cell>& row, const std::vector<std::size_t>& widths) {
  std::string line;
  for (std::size_t i = 0; i < row.size(); ++i)
    line += padded(printable(row[i].shown), widths.at(i), i > 0) + "  ";
  std::string out;
  add_line(out, valid_utf8(line));
  return out;
}

std::string to_text(const Report& report) {
  std::string out;
  bool follows_entries = false;
  for (const Block& block : report.blocks) {
    if (style_of(block) == Table::Style::csv_only) continue;
    const bool has_entries = std::holds_alternative<Fields>(block) || std::holds_alternative<Table>(block);
    if (follows_entries && has_entries) {
      out.append(style_of(block) == Table::Style::plain ? screen_columns : 0, '-').append("\n");
    }
    std::visit([&](const auto& each) { write(out, each); }, block);
    follows_entries = has_entries;
  }
  return valid_utf8(std::move(out));
}

}  // namespace numawise
