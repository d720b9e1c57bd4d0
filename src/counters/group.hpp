#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/formula.hpp"
#include "base/reading.hpp"
#include "base/source_file.hpp"
#include "counters/host.hpp"

namespace numawise {

/// Events to count on this machine, and metrics to derive from them. The file format is in numawise-group(5).
struct Group {
  struct Counter {
    std::string name;      ///< What formulas call it; may be empty for an event from the command line.
    std::string spelling;  ///< The event as the user wrote it, or the name that they gave it.
    Event event;
  };

  /// Where a formula's variable gets its value.
  struct Input {
    enum class Kind { time, inverse_clock, sockets, numa_domains, counter, quantity };
    Kind kind = Kind::time;
    std::size_t index = 0;
  };

  /// A quantity or a metric.
  struct Derived {
    std::string name{};
    std::string unit{};
    std::string source{};  ///< The formula as it was written.
    Formula formula{};
    std::vector<Input> inputs{};  ///< One for each of the formula's variables.
    std::string obstacle{};       ///< Why there is no formula.
    bool is_socket_wide = false;
    bool needs_events = false;  ///< False for one like the run time.
  };

  std::string name;
  std::string summary{};
  std::string explanation{};
  std::vector<Counter> counters{};
  std::vector<Derived> quantities{};
  std::vector<Derived> metrics{};
  /// What a reader of this machine's results must know.
  std::vector<std::string> notes{};
  /// Mistakes that cost one metric each, with their place in the file.
  std::vector<std::string> warnings{};

  [[nodiscard]] std::vector<Event> events() const;
};

/// Finds the file for a USE line in the given file.
using GroupFinder = std::function<SourceFile(const std::string& name, const SourceFile& user)>;

/// Throws at the first mistake that is not confined to one metric.
Group parse_group(const SourceFile& file, const CounterHost& host, const GroupFinder& find = {});

/// Every mistake in the file, in the event sets for other machines too, as "path:line:column: what".
std::vector<std::string> lint_group(const SourceFile& file, const CounterHost& host,
                                    const GroupFinder& find = {});

/// What formulas may use beside counts and time.
struct MachineConstants {
  Reading nominal_hz{};
  double sockets = 1;
  double numa_domains = 1;
};

struct Derivation {
  std::vector<Reading> quantities{};
  std::vector<Reading> metrics{};
};

/// From one reading for each counter. What depends on a missing count is missing for the same reason.
Derivation derive(const Group& group, std::span<const Reading> counts, double seconds,
                  const MachineConstants& constants);

constexpr const char* undefined_reason =
    "the formula divides by zero or is otherwise undefined for these counts";

}  // namespace numawise
