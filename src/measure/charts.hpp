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

/// One figure for each of some cases under each of some conditions, as a table and as bars.
class ComparisonChart {
 public:
  /// `titles` are those of the case, the condition and the figure.
  ComparisonChart(const std::string& title, const std::vector<std::string>& titles, std::string unit,
                  int decimals);

  void add(const std::string& its_case, const std::string& condition, const Point& point,
           const std::optional<Summary>& figure);
  void add_missing(const std::string& what, const std::string& why);
  void add_to(Report& report, const std::string& meaning) const;

 private:
  Table table_;
  BarChart chart_;
  Fields missing_;
};

}  // namespace numawise
