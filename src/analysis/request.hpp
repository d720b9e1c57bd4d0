#pragma once

#include "counters/run.hpp"
#include "model/profile.hpp"

namespace numawise {

/// What perfctr --analyze is to look at, and what it may compare with.
struct AnalysisRequest {
  /// The command or process, its CPUs and pinning, and the groups of hardware_groups().
  CounterPlan plan;
  std::optional<Topology> predicted_machine{};  ///< Of --predict.
  std::optional<Profile> profile{};             ///< Of --profile, or else the cached one, if there is one.
  std::string predicted_name{};                 ///< The word after --predict.
};

}  // namespace numawise
