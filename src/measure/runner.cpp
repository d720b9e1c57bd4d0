#include "measure/runner.hpp"

#include <algorithm>
#include <mutex>

#include "affinity/selection.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "measure/interruption.hpp"
#include "measure/thread_counters.hpp"

namespace numawise {
namespace {

CpuList cpus_of_point(const PlannedPoint& planned) { return from_value<Point>(planned.members).cpus; }

/// Counts the groups on the point's threads, during its samples alone.
Value::Object measure_and_count(const PlannedPoint& planned, const BenchSetup& setup) {
  ThreadCounters counters(setup.groups, setup.topology, cpus_of_point(planned));
  Sampling sampling = setup.sampling;
  sampling.before_samples = [&](const std::vector<pid_t>& threads) { counters.start(threads); };
  sampling.after_samples = [&] { counters.stop(); };
  Value::Object members = planned.measure(sampling).members();
  members.emplace_back("groups", to_value(counters.results()));
  return members;
}

Value::Object measure_point(const PlannedPoint& planned, const BenchSetup& setup) {
  if (!planned.obstacle.empty()) return {{"verified", Value()}, {"reason", planned.obstacle}};
  return setup.groups.empty() ? planned.measure(setup.sampling).members() : measure_and_count(planned, setup);
}

/// The results so far. The thread that waits for signals may call finish() while a point is measured.
class ResultCollector {
 public:
  ResultCollector(const BenchPlan& plan, const BenchSetup& setup,
                  const std::function<void(const BenchResults&)>& save)
      : plan_(plan), setup_(setup), save_(save) {}

  void begin(const PlannedPoint& planned) {
    const std::lock_guard lock(mutex_);
    if (!is_finished_) show_progress(results_.points.size(), planned.label);
  }

  void add(const PlannedPoint& planned, const Value::Object& measured) {
    Value::Object members = planned.members;
    for (const auto& member : measured) {
      if (std::ranges::count(planned.members, member.first, &Value::Object::value_type::first) == 0)
        members.push_back(member);
    }
    const std::lock_guard lock(mutex_);
    const auto point = from_value<AnyPoint>(results_.points.emplace_back(std::move(members)));
    if (point.has_failed()) results_.failed.push_back(planned.label);
    warnings_.add_point(point.warnings);
  }

  const BenchResults& finish() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_finished_, true)) return results_;
    show_progress(plan_.points.size(), "");
    results_.is_complete = results_.points.size() == plan_.points.size();
    say_warnings();
    if (save_ && !results_.points.empty())
      save_(results_);  // An earlier file is worth more than an empty one.
    return results_;
  }

  /// For when the run ends early, and its own error or signal must get through.
  void finish_if_possible() {
    try {
      finish();
    } catch (const std::exception& error) {
      setup_.messages.warn(error.what());
    }
  }

 private:
  void show_progress(std::size_t done, const std::string& label) const {
    if (setup_.progress && plan_.points.size() > 1) setup_.progress(done, plan_.points.size(), label);
  }

  void say_warnings() const {
    const std::size_t done = results_.points.size();
    const Messages& messages = setup_.messages;
    if (!results_.is_complete && done > 0 && save_)
      messages.warn(
          text("stopped after {} of {}, which are kept", done, count_of(plan_.points.size(), "point")));
    for (const auto& [kind, warned] : warnings_.by_kind) {
      const PlannedPoint& first = plan_.points.at(static_cast<std::size_t>(*warned.positions.begin()));
      messages.warn(done == 1
                        ? warned.first.text
                        : text("{} at {} of {}, first at {}; --json has the details", warned.first.headline(),
                               warned.positions.size(), count_of(done, "point"), first.label));
    }
    for (const std::string& label : results_.failed)
      messages.warn(label + " failed its check: the result is wrong, so its figures mean nothing");
  }

  const BenchPlan& plan_;
  const BenchSetup& setup_;
  const std::function<void(const BenchResults&)>& save_;
  std::mutex mutex_;
  BenchResults results_;
  WarningCounts warnings_;
  bool is_finished_ = false;
};

}  // namespace

void BenchSetup::refuse_shared_cpus(const CpuList& list) const {
  const CpuSet repeated = repeated_cpus(list);
  if (repeated.empty() || may_share_cpus) return;
  throw Error(text("threads would share CPU {}", repeated.to_list()),
              "name each CPU once, or add --oversubscribe");
}

BenchResults run_plan(const BenchPlan& plan, const BenchSetup& setup,
                      const std::function<void(const BenchResults&)>& save) {
  for (const auto& prepare : plan.preparations) prepare();
  for (const PlannedPoint& planned : plan.points) {
    if (planned.prepare) planned.prepare();
  }
  ResultCollector collector(plan, setup, save);
  // A lone point leaves nothing to keep. Without the signals' thread, pin and perfctr see only its workers.
  std::optional<Interruption> interruption;
  if (plan.points.size() > 1) interruption.emplace([&] { collector.finish_if_possible(); });
  try {
    for (const PlannedPoint& planned : plan.points) {
      collector.begin(planned);
      collector.add(planned, measure_point(planned, setup));
    }
  } catch (...) {
    collector.finish_if_possible();
    throw;
  }
  return collector.finish();
}

Report plan_report(std::string_view experiment, const BenchPlan& plan) {
  Value::Array runs;
  std::optional<double> seconds;
  Table table{{"Plan"}, {"Step", "CPUs"}};
  for (const PlannedPoint& planned : plan.points) {
    Value::Object members = planned.members;
    members.emplace_back("reason", text_or_null(planned.obstacle));
    runs.emplace_back(members);
    const CpuList cpus = cpus_of_point(planned);
    if (!planned.obstacle.empty()) {
      table.rows.push_back({planned.label, "n/a: " + planned.obstacle});
    } else if (planned.estimated_seconds) {
      seconds = seconds.value_or(0) + *planned.estimated_seconds;
      table.rows.push_back({planned.label, CpuSet(cpus).to_list()});
    } else {
      table.rows.push_back({planned.label, join(cpus, ",")});
    }
  }
  Report report{"experiment_plan", {{"experiment", std::string(experiment)}, {"runs", runs}}, {table}};
  if (!seconds) return report;
  report.data.emplace_back("estimated_seconds", seconds);
  report.blocks.emplace_back(Fields{
      "Estimate", {{"Estimated time", text("{} s, on a modest server", Cell::fixed(seconds, 0).shown)}}});
  return report;
}

}  // namespace numawise
