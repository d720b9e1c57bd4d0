#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>
#include <vector>

#include "counters/group.hpp"
#include "counters/task_counters.hpp"

namespace numawise {

/// An event or a metric, across the measured CPUs.
struct Series {
  std::vector<Reading> values{};
  /// For an event, the sum. For a metric, its formula over the summed events: a sum of ratios means nothing.
  Reading total{};

  /// Why the first missing value is missing; empty if none is.
  [[nodiscard]] std::string reason() const;
};

struct EventSeries : Series {
  double least_coverage = 1;
  bool total_is_from_rusage = false;
};

struct GroupResult {
  Group group;
  std::vector<EventSeries> events{};  ///< In the order of the group's counters.
  std::vector<Series> metrics{};
};

/// User and system time together.
double cpu_seconds(const rusage& usage);

/// `counts` is by counter, then by CPU. `usage` is the kernel's accounting of the same run; pass it only if
/// the program was confined to the measured CPUs. It then supplies the totals that perf_event would not.
GroupResult evaluate_group(const Group& group, std::span<const std::vector<Count>> counts, double seconds,
                           const std::optional<rusage>& usage);

}  // namespace numawise
