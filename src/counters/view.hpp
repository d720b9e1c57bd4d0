#pragma once

#include <set>

#include "base/messages.hpp"
#include "counters/result.hpp"
#include "report/report.hpp"

// The tables and plots of counter results, the same in perfctr and bench, and for fresh and saved ones.
namespace numawise {

/// Something that a table cannot show, such as why a value is n/a.
struct Remark {
  enum class Kind { missing_value, group_note, other };
  Kind kind = Kind::other;
  std::string label{};  ///< With the names that it concerns.
  std::string text{};
};

struct TableLayout {
  enum class Style {
    full,     ///< Events and metrics for each CPU, each with a table of statistics. Scripts read these.
    likwid,   ///< The same, without the column Imbalance, and with the remarks set aside.
    compact,  ///< One table for each group, for a terminal.
  };
  Style style = Style::full;
  /// The STAT tables of a single CPU repeat its column, so they are otherwise left out, unless a total is all
  /// that there is.
  bool always_with_stats = false;
  std::size_t terminal_width = 80;
};

/// The CPU's name, type and clock, as LIKWID lists them.
Fields cpu_fields(const Topology& topology, std::optional<double> nominal_hz);
/// The same, saying that the clock is the nominal one. Readers of CSV take a whole field for the value, so
/// there it gets a row.
Fields labelled_cpu_fields(const Topology& topology, std::optional<double> nominal_hz, bool is_csv);

/// Appends to a report's blocks. Regions come one at a time, since there may be 100,000.
class CounterTables {
 public:
  CounterTables(std::vector<Block>& blocks, Columns columns, TableLayout layout = {})
      : blocks_(blocks), columns_(std::move(columns)), layout_(layout) {}

  /// With `run_seconds`, a group that was counted for less time says so.
  void add_groups(const std::vector<GroupResult>& groups, std::optional<double> run_seconds = std::nullopt);
  void add_region(const RegionResult& region);
  void add_remarks(const std::string& title, const std::vector<Remark>& remarks);
  /// If a compact table had no room for every CPU, this says how to get their figures.
  void finish();
  /// That a row of these tables can have in CSV.
  [[nodiscard]] std::size_t most_fields() const { return 2 + std::max<std::size_t>(5, columns_.cpus.size()); }

  /// In LIKWID's style: each distinct remark, for stderr, where a grep for a metric misses it.
  std::vector<Remark> remarks_set_aside;

 private:
  void add_group(const GroupResult& group, std::size_t number, const RegionResult* region,
                 std::vector<Remark> remarks);
  void add_declared_work(const std::string& region, const DeclaredWork& work);

  std::vector<Block>& blocks_;
  Columns columns_;
  TableLayout layout_;
  std::set<std::pair<std::string, std::string>> set_aside_;
  bool has_left_out_cpus_ = false;
};

/// The full tables of groups that belong to no region.
void add_group_tables(std::vector<Block>& blocks, const std::vector<GroupResult>& groups,
                      const Columns& columns);

struct CompactTable {
  Lines lines;
  bool shows_every_cpu = false;
};
/// No wider than `width`. It has a column for each of the `shown` columns if they fit, and else the extremes.
CompactTable compact_table(const std::vector<const Series*>& rows, const Columns& columns,
                           const std::vector<std::size_t>& shown, std::size_t width);
/// Four digits or so, which is what a person compares.
Cell compact_cell(const Reading& reading);
/// Broken at blanks; the lines after the first are indented.
Lines wrapped_lines(const std::string& sentence, std::size_t width);

/// A number, n/a, or "-" where the column has no value by design.
Cell reading_cell(const Reading& reading);

/// For a page: a short table and its caption. `where` names the run or the region.
void add_group_totals(std::vector<Block>& blocks, const GroupResult& group, const std::string& where);

/// A timeline as lines of text or CSV, for each interval as it ends.
class TimelineRows {
 public:
  /// LIKWID has a line for each group; we have one for each CPU too.
  TimelineRows(const std::vector<Group>& groups, CpuList cpus, bool is_csv, bool is_likwids);

  /// What comes once, before the first interval.
  [[nodiscard]] std::string heading() const;
  std::string rows(const IntervalResult& interval);
  /// Rows and plots have no room for remarks, so this gives each to the user once.
  void say_new_remarks(const IntervalResult& interval, const Messages& messages);

 private:
  [[nodiscard]] std::string likwid_row(const IntervalResult& interval, std::size_t index) const;
  std::string own_rows(const IntervalResult& interval, std::size_t index);

  CpuList cpus_;
  bool is_csv_;
  bool is_likwids_;
  std::vector<std::string> group_names_;
  std::vector<std::vector<std::string>> titles_;  ///< By group, of its main series.
  std::optional<std::size_t> group_of_last_row_;
  std::set<std::string> said_;
};

/// A plot for each metric, or for each event of a group that has none.
class TimelinePlots {
 public:
  explicit TimelinePlots(CpuList cpus) : cpus_(std::move(cpus)) {}
  void add(const IntervalResult& interval);

  std::vector<LinePlot> plots;

 private:
  CpuList cpus_;
};

/// The title, summary, doubts and blocks of a saved run.
Report counters_page(const CounterResult& result);

}  // namespace numawise
