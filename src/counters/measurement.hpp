#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>
#include <vector>

#include "counters/count.hpp"
#include "counters/group.hpp"

namespace numawise {

/// An event or a metric, across the columns. A value that is missing without a reason is absent by design.
struct Series {
  std::vector<Reading> values{};
  /// For an event, the sum. For a metric, its formula over the summed events: a sum of ratios means nothing.
  Reading total{};
  bool is_socket_wide = false;

  /// Why the first missing value is missing; empty if none is.
  [[nodiscard]] std::string reason() const;
};

/// Over the columns that have a value; all null if none has.
struct SeriesSpread {
  std::optional<double> min{};
  std::optional<double> max{};
  std::optional<double> mean{};
  /// By what share the largest value exceeds the mean.
  std::optional<double> imbalance{};
};
SeriesSpread spread_of(const Series& series);

struct EventSeries : Series {
  double least_coverage = 1;
  CountSource source = CountSource::perf_event;  ///< Of the total.
};

/// What was counted for a group, and for how long.
struct GroupCounts {
  Counts counts{};
  /// By column; null for one that took no part, as in a region that never ran there.
  std::vector<std::optional<double>> seconds{};
  double total_seconds = 0;
  /// By socket, where its socket-wide events were counted for another time than its longest column.
  std::map<int, double> socket_seconds{};
  /// The kernel's accounting of the same run, if the program was confined to the measured CPUs. It supplies
  /// the totals that perf_event would not.
  std::optional<rusage> usage{};
};

/// It points to its group.
struct GroupResult {
  const Group* group = nullptr;
  std::vector<std::optional<double>> seconds{};
  double total_seconds = 0;
  std::vector<EventSeries> events{};  ///< In the order of the group's counters.
  std::vector<Series> metrics{};
  std::vector<Reading> quantity_totals{};
};

/// User and system time together.
double cpu_seconds(const rusage& usage);

MachineConstants machine_constants(const Topology& topology);

GroupResult evaluate_group(const Group& group, const GroupCounts& counts, const Columns& columns,
                           const MachineConstants& constants);

}  // namespace numawise
