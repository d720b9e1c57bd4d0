#pragma once

#include "analysis/analysis.hpp"
#include "report/report.hpp"

namespace numawise {

/// What changed from one analysis to another: numawise.difference/1.
struct AnalysisDifference {
  struct Run {
    std::string file{};
    std::vector<std::string> command{};
    std::string description{};
    double seconds = 0;
    std::optional<double> load_balance{};

    static void map_json(auto& json, auto& self) {
      json("file", self.file);
      json("command", self.command);
      json("description", self.description);
      json("seconds", self.seconds);
      json("load_balance", self.load_balance);
    }
  };

  /// A kind of time, a function, a region or an allocation. Its place is that in the later run, if it has
  /// one.
  struct Change {
    std::string name{};
    std::optional<std::string> file{};
    std::optional<int> line{};
    /// Null if that run does not list it.
    std::optional<double> before_seconds{};
    std::optional<double> after_seconds{};

    [[nodiscard]] double seconds() const { return after_seconds.value_or(0) - before_seconds.value_or(0); }

    static void map_json(auto& json, auto& self) {
      json("name", self.name);
      json("file", self.file);
      json("line", self.line);
      json("before_seconds", self.before_seconds);
      json("after_seconds", self.after_seconds);
      json.derived("change_seconds", [&] { return self.seconds(); });
    }
  };

  Run before{};
  Run after{};
  std::vector<std::string> doubts{};  ///< Why the runs are hardly comparable.
  std::vector<std::string> notes{};   ///< Other differences in how they ran, which may be the change itself.
  /// In the order of time_kinds, and of an average thread, so that they add up to the wall time.
  std::vector<Change> time{};
  // The largest change first. Like `time`, a list is empty if one of the runs could not measure it.
  std::vector<Change> functions{};
  std::vector<Change> regions{};
  std::vector<Change> allocations{};
  std::vector<Finding> gone_findings{};
  std::vector<Finding> new_findings{};
  std::vector<Finding> remaining_findings{};  ///< As the later run has them.

  static void map_json(auto& json, auto& self) {
    json("before", self.before);
    json("after", self.after);
    json.derived("speedup", [&] { return self.before.seconds / self.after.seconds; });
    json("doubts", self.doubts);
    json("notes", self.notes);
    json("time", self.time);
    json("functions", self.functions);
    json("parallel_regions", self.regions);
    json("allocations", self.allocations);
    json("gone_findings", self.gone_findings);
    json("new_findings", self.new_findings);
    json("remaining_findings", self.remaining_findings);
  }
};

/// It leaves the runs' `file` empty.
AnalysisDifference difference_between(const Analysis& before, const Analysis& after);

/// Text, CSV and JSON.
Report difference_report(const AnalysisDifference& difference);
/// HTML.
Report difference_page(const AnalysisDifference& difference);

}  // namespace numawise
