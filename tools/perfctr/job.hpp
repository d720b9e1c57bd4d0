#pragma once

#include <optional>

#include "affinity/child.hpp"
#include "affinity/ranks.hpp"
#include "common/output.hpp"
#include "counters/measurement.hpp"
#include "report/report.hpp"

namespace numawise {

// OLD: these belong in the struct of options.
inline RankOptions rank_options;
inline PinRequest pinning_options;

/// What a measurement in any mode starts from.
struct Job {
  const Tool& tool;
  const Output& output;
  const CounterHost& host;
  std::vector<Group> groups;
  Topology topology;
  Columns columns;
  MachineConstants constants;
  std::optional<pid_t> process{};  ///< From --pid.
  std::optional<RankIdentity> rank{};

  /// Whether -C or --ranks confines the command to the measured CPUs.
  [[nodiscard]] bool pins() const { return tool.arguments().has("pin") || tool.arguments().has("ranks"); }
  [[nodiscard]] std::optional<double> seconds_of(std::string_view option) const;
  /// Null unless it pins.
  [[nodiscard]] std::optional<PinPlan> pinning() const;
  /// All that is known before the run: "machine", "command" and "cpus", and the lines about the CPU.
  [[nodiscard]] Report report_head() const;
  /// Adds the run time to the head.
  static void add_seconds(Report& report, double seconds);
  /// Writes a report that began as the head.
  void write(const Report& report) const;
};

/// The CPU's name, type and nominal clock.
Fields cpu_fields(const Topology& topology, std::optional<double> nominal_hz, const Output& output);

Job make_job(const Tool& tool, const Output& output, const CounterHost& host);

/// A command, a process or whole CPUs, once or as a timeline. Returns the exit status.
int measure_groups(const Job& job);
/// A command's marked regions.
int measure_regions(const Job& job);
/// For --prometheus and --influx, until a signal comes.
int monitor_node(const Job& job);

}  // namespace numawise
