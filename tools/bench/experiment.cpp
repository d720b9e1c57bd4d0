#include "bench/experiment.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"
#include "bench/stream_options.hpp"
#include "common/progress_bar.hpp"
#include "measure/interruption.hpp"
#include "measure/troubles.hpp"
#include "results/page.hpp"
#include "topology/fingerprint.hpp"

namespace numawise {
namespace {

Report old_plan_report(const Experiment& experiment) {
  Value::Array runs;
  std::optional<double> seconds;
  Table table{{"Plan"}, {"Step", "CPUs"}};
  for (const Step& step : experiment.steps) {
    Value::Object members = step.plan;
    members.emplace_back("reason", text_or_null(step.obstacle));
    runs.emplace_back(members);
    table.rows.push_back({step.label, step.obstacle.empty() ? join(Value(step.plan)["cpus"].ids(), ",")
                                                            : "n/a: " + step.obstacle});
    if (step.estimated_seconds && step.obstacle.empty()) {
      seconds = seconds.value_or(0) + *step.estimated_seconds;
      table.rows.back().back() = CpuSet(Value(step.plan)["cpus"].ids()).to_list();
    }
  }
  Report report{"experiment_plan", {{"experiment", experiment.name}, {"runs", runs}}, {table}};
  if (!seconds) return report;
  report.data.emplace_back("estimated_seconds", seconds);
  report.blocks.emplace_back(Fields{
      "Estimate", {{"Estimated time", text("{} s, on a modest server", Cell::fixed(seconds, 0).shown)}}});
  return report;
}

/// The results so far. A signal's thread may ask for the report while a step runs.
class Logbook {
 public:
  Logbook(const Tool& tool, const Output& output, const Experiment& experiment)
      : tool_(tool), output_(output), experiment_(experiment), progress_(tool, experiment.steps.size()) {}

  void begin(const Step& step) {
    const std::lock_guard lock(mutex_);
    if (!is_closed_) progress_.show(results_.size(), step.label);
  }

  void add(const Step& step, const Measured& measured) {
    const std::lock_guard lock(mutex_);
    Value::Object members = step.plan;
    members.insert(members.end(), measured.members.begin(), measured.members.end());
    results_.emplace_back(std::move(members));
    if (measured.keep) measured.keep();
    if (measured.verified == false) wrong_.push_back(step.label);
    for (const Warning& warning : measured.warnings) troubles_[warning.headline()].push_back(step.label);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_closed_, true)) return;
    progress_.clear();
    const std::size_t planned = experiment_.steps.size();
    if (results_.size() < planned)
      tool_.warn(text("stopped after {} of {}, which are kept", results_.size(), count_of(planned, "point")));
    for (const auto& [trouble, labels] : troubles_) {
      tool_.warn(text("{} at {} of {}, first at {}; --json has the details", trouble, labels.size(),
                      count_of(results_.size(), "point"), labels.front()));
    }
    for (const std::string& label : wrong_)
      tool_.warn(label + " failed its check, so its figures mean nothing");
    if (results_.empty()) return;  // An earlier file is worth more than an empty one.
    Report report{"results",
                  {{"machine", machine_value(experiment_.topology)},
                   {"fingerprint", fingerprint(experiment_.topology)},
                   {"experiment", experiment_.name},
                   {"complete", results_.size() == planned},
                   {"results", results_}}};
    experiment_.present(report);
    write_results(output_, report);
  }

  /// For when something else has gone wrong already.
  void close_if_possible() {
    try {
      close();
    } catch (const std::exception& error) {
      tool_.warn(error.what());
    }
  }

  [[nodiscard]] bool all_are_right() const { return wrong_.empty(); }

 private:
  const Tool& tool_;
  const Output& output_;
  const Experiment& experiment_;
  ProgressBar progress_;
  std::mutex mutex_;
  Value::Array results_;
  std::vector<std::string> wrong_;
  std::map<std::string, std::vector<std::string>> troubles_;
  bool is_closed_ = false;
};

}  // namespace

int run_experiment(const Tool& tool, const Subcommand& subcommand) {
  const bool is_plan = topology_source(tool).is_hypothetical();
  const Output output(
      tool, is_plan ? std::vector<Output::Format>() : std::vector{Output::Format::svg, Output::Format::html});
  Experiment experiment = subcommand.plan(tool);
  if (is_plan) {
    output.write(old_plan_report(experiment));
    return 0;
  }
  if (experiment.prepare) experiment.prepare();
  Logbook logbook(tool, output, experiment);
  const Interruption interruption([&] { logbook.close_if_possible(); });
  try {
    for (const Step& step : experiment.steps) {
      logbook.begin(step);
      logbook.add(step, step.obstacle.empty() ? step.measure() : Measured{unmeasured_members(step.obstacle)});
    }
  } catch (...) {
    logbook.close_if_possible();
    throw;
  }
  logbook.close();
  return logbook.all_are_right() ? 0 : status_finding;
}

Usage subcommand_usage(std::string_view summary, std::string_view synopsis, std::vector<OldOption> own,
                       std::initializer_list<std::string_view> shared, std::string_view examples) {
  std::ranges::copy(stream_options(shared), std::back_inserter(own));
  std::ranges::copy(stream_options({"samples", "duration", "quiet"}), std::back_inserter(own));
  return {.name = "bench",
          .summary = summary,
          .synopses = {synopsis},
          .options = std::move(own),
          .epilogue = examples};
}

std::vector<std::string> chosen_words(const Tool& tool, std::string_view option,
                                      const std::vector<std::string>& valid) {
  std::vector<std::string> chosen;
  for (const std::string& word : tool.arguments().values(option)) {
    const auto found =
        std::ranges::find_if(valid, [&](const std::string& each) { return equal_ignoring_case(each, word); });
    if (found == valid.end())
      throw Error(text("bad value {} for --{}", quote(word), option),
                  suggest_and_list(word, valid, "values"));
    if (std::ranges::count(chosen, *found) == 0) chosen.push_back(*found);
  }
  return chosen.empty() ? valid : chosen;
}

double requested_tolerance(const Tool& tool, double usual) {
  const std::optional<std::string> given = tool.arguments().value("tolerance");
  if (!given) return usual;
  const double percent =
      parse_positive(given->ends_with('%') ? given->substr(0, given->size() - 1) : *given, "--tolerance");
  if (percent >= 100) throw Error("a --tolerance of 100 or more lets anything pass", "give fewer percent");
  return percent / 100;
}

Measured measured_from(const Samples& samples, std::optional<bool> verified, Value::Object members,
                       std::function<void()> keep) {
  members.insert(members.end(), {{"verified", verified},
                                 {"seconds", to_value(summarize(samples.seconds))},
                                 {"steps", samples.steps},
                                 {"clock_hz", samples.clock_hz.value},
                                 {"warnings", samples.warnings}});
  return {std::move(members), verified, samples.warnings, std::move(keep)};
}

}  // namespace numawise
