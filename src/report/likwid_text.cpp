#include "report/likwid_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The first row holds the titles.
std::string likwid_box(const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const std::vector<Cell>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), printable(row[i].shown).size());
  }
  std::string rule;
  for (const std::size_t width : widths) rule.append("+").append(width + 2, '-');
  rule += "+\n";
  std::string box = rule;
  for (const std::vector<Cell>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      box += row[i].is_number ? text("| {:>{}} ", row[i].shown == "n/a" ? "-" : row[i].shown, widths[i])
                              : text("| {} ", likwid_centred(printable(row[i].shown), widths[i]));
    }
    box.append("|\n").append(&row == &rows.front() ? rule : "");
  }
  return box + rule + '\n';
}

}  // namespace

std::string likwid_rule() { return std::string(80, '-') + '\n'; }

std::string likwid_lines(const Fields& fields, std::size_t column) {
  constexpr std::size_t tab = 8;
  std::string lines;
  for (const auto& [label, cell] : fields.rows) {
    const std::size_t used = std::min(label.size() + 1, column - 1);
    lines += text("{}:{}{}\n", label, std::string(column / tab - used / tab, '\t'), printable(cell.shown));
  }
  return lines;
}

std::string likwid_centred(const std::string& shown, std::size_t width) {
  const std::size_t spare = width - std::min(width, shown.size());
  return std::string(spare - spare / 2, ' ') + shown + std::string(spare / 2, ' ');
}

std::string likwid_table(const Table& table) {
  std::vector<std::vector<Cell>> rows{std::vector<Cell>(table.columns.begin(), table.columns.end())};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  return (table.preface.empty() ? "" : likwid_box(table.preface)) +
         (table.rows.empty() ? "" : likwid_box(rows));
}

}  // namespace numawise
