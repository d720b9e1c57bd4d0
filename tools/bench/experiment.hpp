#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/command.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "measure/sampling.hpp"
#include "report/summary_cells.hpp"

// OLD: bench/command.hpp and measure/experiment.hpp replace this file.
namespace numawise {

/// What one step of an experiment has found.
struct Measured {
  Value::Object members{};  ///< For its element of "results", after those of the plan.
  std::optional<bool> verified{};
  std::vector<Warning> warnings{};
  /// Hands the result to whatever Experiment::present reads. It is never called while that runs.
  std::function<void()> keep{};
};

struct Step {
  std::string label;
  Value::Object plan;
  std::function<Measured()> measure{};
  std::string obstacle{};  ///< Why it cannot be measured here.
  std::optional<double> estimated_seconds{};
};

/// A series of measurements, which may be cut short.
struct Experiment {
  std::string name;
  Topology topology;
  std::vector<Step> steps{};
  /// Throws if something would not fit this machine, and compiles what is needed. A plan does not call it.
  std::function<void()> prepare{};
  /// Adds tables, plots and conclusions for the steps so far.
  std::function<void(Report&)> present{};
};

/// One of bench's subcommands.
struct Subcommand {
  std::string_view name;
  std::string_view page;  ///< Its man page.
  Usage (*usage)();
  Experiment (*plan)(const Tool& tool);
  /// In place of run_experiment(), for one that is more than an experiment, or none.
  int (*run)(const Tool& tool) = nullptr;
  int failure_status = status_failure;
};

extern const Subcommand node_subcommand;
extern const Subcommand model_subcommand;
extern const Subcommand report_subcommand;
extern const Subcommand check_subcommand;
extern const Subcommand compare_subcommand;

/// Shows progress, and writes the report, after SIGINT or SIGTERM too. Returns the exit status.
int run_experiment(const Tool& tool, const Subcommand& subcommand);

/// A subcommand's usage: its own options, then those of stream_options() that are named.
Usage subcommand_usage(std::string_view summary, std::string_view synopsis, std::vector<OldOption> own,
                       std::initializer_list<std::string_view> shared, std::string_view examples);

/// The words given to a repeatable option, or all that are valid.
std::vector<std::string> chosen_words(const Tool& tool, std::string_view option,
                                      const std::vector<std::string>& valid);

/// --tolerance as a share, or else `usual`.
double requested_tolerance(const Tool& tool, double usual);

/// The members that every timed result has.
Measured measured_from(const Samples& samples, std::optional<bool> verified, Value::Object members,
                       std::function<void()> keep);

}  // namespace numawise
