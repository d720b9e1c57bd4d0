#include <algorithm>

#include "base/format.hpp"
#include "report/summary_cells.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

/// Figures by the numbers of two CPUs or nodes.
class FigureMatrix {
 public:
  FigureMatrix(const char* unit, double divisor) : unit_(unit), divisor_(divisor) {}

  void add(std::optional<int> row, std::optional<int> column, const std::optional<Summary>& figure) {
    if (!row || !column || !figure) return;
    rows_.insert(*row);
    columns_.insert(*column);
    cells_[{*row, *column}] = *figure;
  }

  [[nodiscard]] bool empty() const { return cells_.empty(); }

  [[nodiscard]] HeatMap map(const std::string& title, const char* row_label, const char* column_label,
                            int decimals) const {
    HeatMap map{title, unit_, {row_label}, {column_label}, {}, decimals};
    for (const int column : columns_) map.columns.names.push_back(std::to_string(column));
    for (const int row : rows_) {
      map.rows.names.push_back(std::to_string(row));
      std::vector<std::optional<double>>& values = map.values.emplace_back();
      for (const int column : columns_) {
        const auto cell = cells_.find({row, column});
        values.push_back(cell == cells_.end() ? std::nullopt : std::optional(cell->second.median / divisor_));
      }
    }
    return map;
  }

  /// "12 to 14 GB/s" over the cells on the diagonal, or over the others; empty if there are none.
  [[nodiscard]] std::string range(bool on_diagonal) const {
    std::vector<double> medians;
    for (const auto& [ends, figure] : cells_) {
      if ((ends.first == ends.second) == on_diagonal) medians.push_back(figure.median);
    }
    if (medians.empty()) return "";
    const std::string low = amount_text(std::ranges::min(medians), divisor_, unit_);
    const std::string high = amount_text(std::ranges::max(medians), divisor_, unit_);
    return low == high ? low : text("{} to {}", low.substr(0, low.find(' ')), high);
  }

  [[nodiscard]] std::string spread_sentence() const {
    double widest = 0;
    for (const auto& [ends, figure] : cells_)
      widest = std::max(widest, (figure.p75 - figure.p25) / figure.median);
    return text("Cells are medians; the middle half of a cell's samples spans at most {} of it.",
                Cell::percent(widest).shown);
  }

 private:
  const char* unit_;
  double divisor_;
  IdSet rows_;
  IdSet columns_;
  std::map<std::pair<int, int>, Summary> cells_;
};

std::string locality_sentence(const char* what, const FigureMatrix& matrix) {
  const std::string local = matrix.range(true);
  const std::string remote = matrix.range(false);
  if (remote.empty()) return text("{} {}. No other node was measured, so no memory is remote.", what, local);
  if (local.empty()) return text("{} {} with another node's memory.", what, remote);
  return text("{} {} with the node's own memory, on the diagonal, and {} with another's.", what, local,
              remote);
}

}  // namespace

void add_numa_maps(Page& page) {
  FigureMatrix bandwidths("GB/s", 1e9);
  FigureMatrix latencies("ns", 1e-9);
  Table table{{"NUMA"}, {"CPU node", "Memory node", "Distance"}, {}, Table::Style::csv_only};
  add_summary_titles(table, "GB/s");
  add_summary_titles(table, "Latency [ns]");
  std::string kernel;
  for (const Value* cell : page.take("numa")) {
    const Value& result = *cell;
    const std::optional<int> from = result["cpu_node"].id();
    const std::optional<int> to = result["memory_node"].id();
    bandwidths.add(from, to, figure_in(result, "bytes_per_s"));
    latencies.add(from, to, figure_in(result, "latency_s"));
    table.rows.push_back({from, to, result["distance"].count()});
    add_summary_cells(table.rows.back(), figure_in(result, "bytes_per_s"), 1e9, 2);
    add_summary_cells(table.rows.back(), figure_in(result, "latency_s"), 1e-9, 1);
    kernel = result["name"].shown();
  }
  if (bandwidths.empty() || latencies.empty()) return;
  page.blocks.emplace_back(Heading{"NUMA map"});
  page.add(
      bandwidths.map("Bandwidth of " + kernel, "CPU node", "Memory node", 1),
      text("{} {}", locality_sentence("A node's cores reach", bandwidths), bandwidths.spread_sentence()));
  page.add(latencies.map("Latency", "CPU node", "Memory node", 0),
           text("{} {}", locality_sentence("A load takes", latencies), latencies.spread_sentence()));
  page.blocks.emplace_back(table);
}

void add_core_to_core_map(Page& page) {
  FigureMatrix latencies("ns", 1e-9);
  for (const Value* result : page.take("core-to-core")) {
    const std::vector<int> pair = (*result)["cpus"].ids();
    if (pair.size() != 2) continue;
    latencies.add(pair[0], pair[1], figure_in(*result, "latency_s"));
    latencies.add(pair[1], pair[0], figure_in(*result, "latency_s"));
  }
  if (latencies.empty()) return;
  page.blocks.emplace_back(Heading{"Core to core"});
  page.add(latencies.map("Latency from core to core, one way", "CPU", "CPU", 0),
           text("A cache line takes {} from one CPU to another. {}", latencies.range(false),
                latencies.spread_sentence()));
}

}  // namespace numawise
