#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "affinity/launcher.hpp"
#include "counters/count.hpp"
#include "counters/saved_formulas.hpp"
#include "report/json_members.hpp"
#include "topology/settings.hpp"

// What counting gives, whether it was just measured or read from a file. view.hpp shows it.
namespace numawise {

/// One figure over the columns or the ranks that have it. Without any, all is null.
struct FigureSpread {
  std::size_t count = 0;
  double sum = 0;
  std::optional<double> min{};
  std::optional<double> max{};
  /// The first column or rank that has it.
  std::optional<std::size_t> place_of_min{};
  std::optional<std::size_t> place_of_max{};

  void add(std::size_t place, double value);
  [[nodiscard]] std::optional<double> mean() const;
  /// By what share the largest value exceeds the mean.
  [[nodiscard]] std::optional<double> imbalance() const;

  void write_json(auto& json) const {
    json.derived("min", [&] { return min; });
    json.derived("max", [&] { return max; });
    json.derived("mean", [&] { return mean(); });
    json.derived("imbalance", [&] { return imbalance(); });
  }
};

/// An event or a metric, across the columns. A value that is missing without a reason is absent by design.
struct Series {
  std::string name{};
  std::string unit{};
  std::vector<Reading> values{};
  /// For an event, the sum. For a metric, its formula over the summed events: a sum of ratios means nothing.
  Reading total{};
  bool is_socket_wide = false;
  std::map<int, std::optional<double>> by_socket{};  ///< The same values, if it is socket-wide.
  bool needs_no_events = false;                      ///< As with the metric that is the run time.

  /// Why the first missing value is missing; empty if none is.
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] FigureSpread spread() const;
  /// Absent past the end, since a damaged file may have fewer values than CPUs.
  [[nodiscard]] Reading at(std::size_t column) const;

  static void map_json(auto& json, auto& self) {
    map_values(json, self);
    json("unit", self.unit);
    json("needs_no_events", self.needs_no_events);
  }

 protected:
  /// A file has plain numbers, and one reason for all that are missing.
  template <typename Self>
  static void map_values(auto& json, Self& self) {
    std::vector<std::optional<double>> numbers;
    for (const Reading& reading : self.values) numbers.push_back(reading.value);
    std::string reason = self.reason();
    std::string scope = self.is_socket_wide ? "socket" : "cpu";
    json("name", self.name);
    json("values", numbers);
    json("total", self.total.value);
    json.or_null("reason", reason);
    self.spread().write_json(json);
    json("scope", scope);
    if (scope == "socket") json("sockets", self.by_socket);
    if constexpr (!std::is_const_v<Self>) self.restore(numbers, reason, scope == "socket");
  }

 private:
  void restore(const std::vector<std::optional<double>>& numbers, const std::string& why, bool is_of_sockets);
};

struct EventSeries : Series {
  std::string counter{};   ///< What the group's formulas call it.
  std::string resolved{};  ///< What its name means on the measured machine.
  /// The least share of the time for which a column had a counter; null if no counter gave the total.
  std::optional<double> coverage{};
  std::optional<CountSource> source{};  ///< Of the total, if there is one.
  bool is_software = false;             ///< A file does not keep it.

  static void map_json(auto& json, auto& self) {
    map_values(json, self);
    json.or_null("counter", self.counter);
    json.or_null("resolved", self.resolved);
    json.or_null("unit", self.unit);
    json("coverage", self.coverage);
    json("source", self.source);
  }
};

struct GroupResult {
  std::string name{};
  double seconds = 0;
  std::vector<EventSeries> events{};  ///< In the order of the group's counters.
  std::vector<Series> metrics{};
  std::vector<std::string> notes{};
  /// Only in a region. The time is null where the region never ran.
  std::vector<std::uint64_t> calls_by_cpu{};
  std::vector<std::optional<double>> seconds_by_cpu{};
  /// By their names in upper case. A file does not keep them.
  std::map<std::string, Reading> quantity_totals{};

  /// The events, and then the metrics.
  [[nodiscard]] std::vector<const Series*> all_series() const;
  /// The metrics, or the events if there are none.
  [[nodiscard]] std::vector<const Series*> main_series() const;

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("seconds", self.seconds);
    json("events", self.events);
    json("metrics", self.metrics);
    json("notes", self.notes);
    json.if_any("calls_by_cpu", self.calls_by_cpu);
    json.if_any("seconds_by_cpu", self.seconds_by_cpu);
  }
};

/// What a region's threads said that they did, with numawise_marker_work().
struct DeclaredWork {
  double flops = 0;
  double bytes = 0;
  std::optional<double> flops_per_s{};
  std::optional<double> bytes_per_s{};

  [[nodiscard]] std::optional<double> flops_per_byte() const {
    return bytes > 0 ? std::optional(flops / bytes) : std::nullopt;
  }

  static void map_json(auto& json, auto& self) {
    json("flops", self.flops);
    json("bytes", self.bytes);
    json("flops_per_s", self.flops_per_s);
    json("bytes_per_s", self.bytes_per_s);
    json.derived("flops_per_byte", [&] { return self.flops_per_byte(); });
  }
};

struct RegionResult {
  std::string name{};
  std::uint64_t calls = 0;
  double seconds = 0;       ///< Of the thread that spent longest in it.
  std::uint64_t moves = 0;  ///< Calls that ended on another CPU than they began on.
  std::optional<DeclaredWork> declared{};
  std::vector<GroupResult> groups{};

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("calls", self.calls);
    json("seconds", self.seconds);
    json("moves", self.moves);
    json("declared", self.declared);
    json("groups", self.groups);
  }
};

constexpr const char* never_called_reason =
    "the region never ran in this group's turn; call numawise_marker_next_group(), or take turns with -T";

/// One step of a timeline, with the groups whose turn it was.
struct IntervalResult {
  std::string time{};  ///< Of day, at its end.
  double elapsed_seconds = 0;
  std::vector<GroupResult> groups{};
  std::vector<std::size_t> positions{};  ///< Of those groups among all. A file does not keep them.

  static void map_json(auto& json, auto& self) {
    json("time", self.time);
    json("elapsed_seconds", self.elapsed_seconds);
    json("groups", self.groups);
  }
};

struct CounterWarning {
  enum class Kind {
    marker_misuse,    ///< A start without a stop, and the like.
    no_regions,       ///< The command marked none.
    uncounted_calls,  ///< Marker calls were ignored, or ran on CPUs that are not measured.
    uncounted_time,   ///< Much of the command's CPU time was not counted.
    missed_threads,   ///< Threads began while the counters were being attached.
  };
  friend constexpr auto names_of(Kind /*kind*/) {
    return std::array{"marker_misuse", "no_regions", "uncounted_calls", "uncounted_time", "missed_threads"};
  }

  Kind kind = Kind::marker_misuse;
  std::string text{};

  /// By the words of version 0.1.0, whose files have no kinds.
  static Kind kind_of_text(std::string_view warning);
  /// Whether the counts may be too small without showing it.
  [[nodiscard]] bool casts_doubt() const { return kind >= Kind::uncounted_calls; }
};

/// What is known before a run, so that a timeline's file can begin with it.
struct CounterSetup {
  MachineSettings machine{};
  std::vector<std::string> command{};
  CpuList cpus{};
  std::optional<pid_t> pid{};
  std::optional<RankIdentity> rank{};
  std::vector<SavedFormulas> formulas{};  ///< For each group, if there is a rank.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("command", self.command);
    json("cpus", self.cpus);
    json.if_any("pid", self.pid);
    json.if_any("rank", self.rank);
    json.if_any("formulas", self.formulas);
  }
};

/// What is known when a run has ended.
struct CounterTotals {
  std::optional<double> seconds{};
  std::vector<GroupResult> groups{};
  std::optional<bool> user_space_reads{};  ///< Only under -m.
  std::vector<CounterWarning> warnings{};

  static void map_json(auto& json, auto& self) {
    json("seconds", self.seconds);
    json("groups", self.groups);
    json.if_any("user_space_reads", self.user_space_reads);
    map_warnings(json, self.warnings, false);
  }
};

/// A whole document of the kind "counters". Its two lists can take gigabytes, so perfctr writes them, and
/// --report reads them, one item at a time.
struct CounterResult : CounterSetup, CounterTotals {
  static constexpr const char* regions_key = "regions";
  static constexpr const char* timeline_key = "timeline";

  std::optional<std::vector<RegionResult>> regions{};  ///< Only under -m.
  std::vector<IntervalResult> timeline{};

  static void map_json(auto& json, auto& self) {
    CounterSetup::map_json(json, self);
    CounterTotals::map_json(json, self);
    json.if_any(regions_key, self.regions);
    json.if_any(timeline_key, self.timeline);
  }
};

}  // namespace numawise
