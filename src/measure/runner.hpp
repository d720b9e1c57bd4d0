#pragma once

#include <functional>

#include "base/messages.hpp"
#include "counters/group.hpp"
#include "measure/point.hpp"
#include "report/report.hpp"
#include "topology/topology.hpp"

// The one way in which anything is measured: a plan lists points, and run_plan() measures them in turn.
namespace numawise {

/// Called as each point begins, and with `done == planned` before anything else is printed.
using Progress = std::function<void(std::size_t done, std::size_t planned, const std::string& label)>;

/// Where and how to measure, from the options that all of bench's measurements share.
struct BenchSetup {
  struct GivenCpus {
    std::string expression;
    CpuList cpus;
  };

  const Messages& messages;
  Topology topology;
  CpuList cpus;  ///< Those of the first -c, or the default.
  Sampling sampling{};
  Progress progress{};
  std::vector<GivenCpus> given_cpus{};  ///< One for each -c.
  std::vector<Group> groups{};          ///< To count during each point's samples.
  bool has_given_duration = false;
  bool may_share_cpus = false;
  bool is_hypothetical = false;  ///< The plan will only be printed.

  /// Throws if a CPU is named twice without --oversubscribe.
  void refuse_shared_cpus(const CpuList& list) const;
};

struct PlannedPoint {
  std::string label;      ///< For the progress bar, messages and the printed plan.
  Value::Object members;  ///< What is known beforehand. These lead the point's JSON.
  /// Returns the point's JSON. To be counted by -g, it passes the sampling on to take_samples().
  std::function<Value(const Sampling&)> measure{};
  std::string obstacle{};  ///< Why it cannot be measured here.
  std::optional<double> estimated_seconds{};
  /// Throws if it would not fit this machine, and compiles its code. All are called before the first point.
  std::function<void()> prepare{};
};

/// `measure(point, sampling)` fills in the measured half of `point`.
template <typename P, typename Measure>
PlannedPoint plan_point(std::string label, P point, Measure measure, std::string obstacle = {}) {
  P planned = point;
  planned.is_only_planned = true;
  return {std::move(label), to_value(planned).members(),
          [point = std::move(point), measure = std::move(measure)](const Sampling& sampling) {
            P measured = point;
            measure(measured, sampling);
            return to_value(measured);
          },
          std::move(obstacle)};
}

struct BenchPlan {
  std::vector<PlannedPoint> points{};
  /// Like PlannedPoint::prepare, for what concerns several points.
  std::vector<std::function<void()>> preparations{};
  Value::Object head{};  ///< Members of the document that its view needs beside the points.
};

struct BenchResults {
  Value::Array points{};
  bool is_complete = false;
  std::vector<std::string> failed{};  ///< The labels of the points that failed their check.
};

/// Measures the points, and then warns of those that are doubtful or wrong. `save` gets the results once:
/// at the end, or else before an exception or SIGINT, SIGTERM or SIGHUP ends the run, and then perhaps on
/// another thread. It is not called without any point. Call this before starting any thread.
BenchResults run_plan(const BenchPlan& plan, const BenchSetup& setup,
                      const std::function<void(const BenchResults&)>& save = {});

/// What --topology prints in place of results.
Report plan_report(std::string_view experiment, const BenchPlan& plan);

}  // namespace numawise
