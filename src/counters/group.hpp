#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "base/source_file.hpp"
#include "counters/events.hpp"
#include "formula/formula.hpp"

namespace numawise {

/// Events to count, and metrics to derive from them. The file format is in numawise-group(5).
struct Group {
  struct Counter {
    std::string name;      ///< What formulas call it; empty for an event from the command line.
    std::string spelling;  ///< The event as the user wrote it.
    Event event;
  };

  /// A quantity or a metric. `inputs` gives, for each of the formula's variables, a position in the
  /// sequence: time, counters, quantities.
  struct Derived {
    std::string name;
    std::string unit;
    std::string source;  ///< The formula as it was written.
    Formula formula;
    std::vector<std::size_t> inputs;
  };

  std::string name;
  std::string summary{};
  std::string explanation{};
  std::vector<Counter> counters{};
  std::vector<Derived> quantities{};
  std::vector<Derived> metrics{};
};

Group parse_group(const SourceFile& file);

/// One reading for each metric, from one for each counter. A metric that depends on a missing count is
/// missing for the same reason.
std::vector<Reading> derive_metrics(const Group& group, std::span<const Reading> counts, double seconds);

}  // namespace numawise
