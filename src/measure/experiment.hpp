#pragma once

#include <memory>

#include "base/command_line.hpp"
#include "measure/runner.hpp"

namespace numawise {

/// Declares options on a command line, and returns what to call when they have been parsed.
template <typename Result, typename Input>
using Declaration = std::function<std::function<Result(Input&)>(CommandLine&)>;

/// Joins two functions that share a struct of options. The struct lives as long as the returned call.
template <typename Options, typename Result, typename Input>
Declaration<Result, Input> with_options(void (*declare)(CommandLine&, Options&),
                                        Result (*use)(const Options&, Input&)) {
  return [=](CommandLine& line) {
    const auto options = std::make_shared<Options>();
    declare(line, *options);
    return [options, use](Input& input) { return use(*options, input); };
  };
}

/// Which of the shared options a measurement takes, and its defaults for them.
struct BenchDefaults {
  std::string_view cpus_help = "one thread on each entry (default: all allowed CPUs)";
  const char* cpus = nullptr;  ///< An expression; null means all allowed CPUs.
  bool repeats_cpus = false;
  bool offers_oversubscribe = false;
  bool offers_counters = true;
  bool offers_duration = true;
  Sampling sampling{};
};

/// A subcommand of bench that plans some points, has them measured, and shows them. Each is defined in a file
/// of its own, such as measure/sync.cpp, and listed in results/experiments.cpp.
struct ExperimentDefinition {
  std::string_view name;
  std::string_view summary;
  std::string_view synopsis;
  std::string_view examples;
  std::string_view page = "bench";  ///< Its man page.
  BenchDefaults defaults{};
  /// with_options(declare, plan). The options and the setup outlive the plan, so its points may refer to
  /// them.
  Declaration<BenchPlan, const BenchSetup> plan;
  /// Adds tables, plots and a summary to the report, and conclusions to its data. It has only the document,
  /// so a fresh run and a saved file look the same. That may be cut short, older or damaged.
  void (*view)(const Value& document, Report& report);
  bool view_shows_counters = false;  ///< Otherwise what -g has counted follows the view, point by point.
};

/// The words that a repeatable option was given, each once; or else all that are valid.
std::vector<std::string> given_or_all(const std::vector<std::string>& given, std::vector<std::string> valid);

}  // namespace numawise
