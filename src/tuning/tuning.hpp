#pragma once

#include "affinity/cpu_choice.hpp"
#include "tuning/result.hpp"

// pin --tune from start to end.
namespace numawise {

struct TuningRequest {
  Command command{};
  CpuRequest cpus{};
  Command launcher{};
  std::vector<VariedVariable> varied{};
  TrialRules rules{};
  double budget_seconds = 600;
  bool is_scaling_study = false;
  std::optional<TuningResult> resumed{};
};

/// Runs nothing.
TuningResult list_candidates(const TuningRequest& request, const Messages& messages);

struct TuningRun {
  TuningResult result{};
  int interruption = 0;  ///< The signal that has ended the search, if any.
  /// What has ended it otherwise, after some runs that should not be lost.
  std::optional<Error> error{};
  std::string first_errors{};  ///< The stderr of the first run that failed.
};

/// Called before each run, and with `done == planned` at the end.
using TuningProgress = std::function<void(std::size_t done, std::size_t planned, const std::string& label)>;

/// Blocks the signals that would end this process for good.
TuningRun run_tuning(const TuningRequest& request, const Messages& messages, const TuningProgress& progress);

}  // namespace numawise
