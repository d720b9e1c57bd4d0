#include <algorithm>

#include "report/report.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

using Row = std::vector<Cell>;

std::string field(const Cell& cell) {
  std::string shown = valid_utf8(cell.shown);
  // A spreadsheet would run text that starts like a formula.
  if (!cell.is_number && shown.size() > 1 && shown.find_first_of("=+-@\t\r") == 0)
    shown.insert(shown.begin(), '\'');
  if (shown.find_first_of(",\"\r\n") == std::string::npos) return shown;
  std::string quoted = "\"";
  for (const char c : shown) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::vector<Row> rows_of(const Report& report) {
  std::vector<Row> rows;
  for (const Block& block : report.blocks) {
    if (const auto* fields = std::get_if<Fields>(&block)) {
      rows.push_back({"STRUCT", fields->name, fields->rows.size()});
      for (const auto& [label, cell] : fields->rows) rows.push_back({label + ":", cell});
    } else if (const auto* table = std::get_if<Table>(&block)) {
      Row& title = rows.emplace_back(Row{"TABLE"});
      title.insert(title.end(), table->names.begin(), table->names.end());
      title.emplace_back(table->rows.size());
      rows.insert(rows.end(), table->preface.begin(), table->preface.end());
      rows.emplace_back(table->columns.begin(), table->columns.end());
      rows.insert(rows.end(), table->rows.begin(), table->rows.end());
    }
  }
  return rows;
}

}  // namespace

std::string to_csv_row(const std::vector<Cell>& row) {
  std::string out;
  for (std::size_t i = 0; i < row.size(); ++i)
    out.append(field(row[i])).append(i + 1 < row.size() ? "," : "\n");
  return out;
}

std::string to_csv(const Report& report, bool is_for_likwid, std::size_t width) {
  std::vector<Row> rows = rows_of(report);
  for (const Row& row : rows) width = std::max(width, row.size());
  std::string out;
  for (Row& row : rows) {
    const bool is_labelled = row.size() == 2 && row.front().shown.ends_with(':');
    // Strict readers want every row to have as many fields as the first.
    row.resize(is_for_likwid && is_labelled ? 3 : width);
    for (Cell& cell : row) {
      if (is_for_likwid && cell.is_number && cell.shown == "n/a") cell.shown = "-";
    }
    out += to_csv_row(row);
  }
  return out;
}

}  // namespace numawise
