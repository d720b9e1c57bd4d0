#pragma once

#include "measure/point.hpp"
#include "report/summary_cells.hpp"

// Pieces that the views of the experiments share.
namespace numawise {

constexpr const char* whiskers_caption = "Bars are medians, and whiskers span all samples, from min to max.";
constexpr const char* band_caption = "Points are medians, and the band spans all samples, from min to max.";

/// Three digits or so, with a unit: "23.4 GB/s".
std::string amount_text(double value, double divisor, const char* unit);

/// Appends a sentence to the report's summary.
void add_to_summary(Report& report, const std::string& sentence);

/// The tables of what -g counted, if anything.
void add_counter_tables(Report& report, const Point& point);

/// The median, with whiskers from min to max, in the group of that name. Adds nothing without a figure.
void add_bar(BarChart& chart, const std::string& group_name, const std::string& series,
             const std::optional<Summary>& figure, double divisor = 1);

/// "from 12 GB/s (L3) to 90 GB/s (L1)", or a single bar's figure. The chart must have a bar.
std::string range_of_bars(const BarChart& chart);

/// A chart and its caption, which begins with `meaning`. Adds nothing if it has no bars.
void add_chart(std::vector<Block>& blocks, const BarChart& chart, const std::string& meaning);

/// A plot and its caption, of which `finding` goes into the summary too.
void add_figure(Report& report, Block plot, const std::string& finding, const std::string& explanation);

/// The median, with a band from min to max, in the series of that name. Adds nothing without a figure.
void add_to_curve(LinePlot& plot, const std::string& series_name, std::uint64_t x,
                  const std::optional<Summary>& figure, double divisor);

inline std::optional<double> median_of(const std::optional<Summary>& figure) {
  return figure ? std::optional(figure->median) : std::nullopt;
}

/// Figures by the numbers of two CPUs or NUMA nodes, in the order in which those first appear.
class FigureMatrix {
 public:
  FigureMatrix(const char* unit, double divisor) : unit_(unit), divisor_(divisor) {}

  void add(std::optional<int> row, std::optional<int> column, const std::optional<Summary>& figure);
  [[nodiscard]] bool empty() const { return cells_.empty(); }
  [[nodiscard]] HeatMap map(const std::string& title, const char* row_label, const char* column_label,
                            int decimals) const;
  /// "12 to 14 GB/s" over the cells on the diagonal, or over the others; empty if there are none.
  [[nodiscard]] std::string range(bool on_diagonal) const;
  [[nodiscard]] std::string spread_sentence() const;

 private:
  const char* unit_;
  double divisor_;
  std::vector<int> rows_;
  std::vector<int> columns_;
  std::map<std::pair<int, int>, Summary> cells_;
};

/// One figure for each of some cases under each of some conditions, as a table and as bars.
class ComparisonChart {
 public:
  /// `titles` are those of the case, the condition and the figure.
  ComparisonChart(const std::string& title, const std::vector<std::string>& titles, std::string unit,
                  int decimals);

  /// If the point could not be measured, a note says why for `what_is_missing`.
  void add(const std::string& its_case, const std::string& condition, const Point& point,
           const std::optional<Summary>& figure, const std::string& what_is_missing);
  void add_to(Report& report, const std::string& meaning, bool with_tables = true) const;

 private:
  Table table_;
  BarChart chart_;
  Fields missing_;
};

}  // namespace numawise
