#pragma once

#include "affinity/launcher.hpp"
#include "analysis/function_result.hpp"
#include "analysis/hardware.hpp"
#include "analysis/ranks.hpp"
#include "analysis/time_result.hpp"
#include "arrays/allocation.hpp"
#include "arrays/data_placement.hpp"
#include "recording/finding.hpp"
#include "topology/settings.hpp"

namespace numawise {

/// How the samples were taken.
struct SamplingSummary {
  std::string method{};  ///< One of names_of(SamplingMethod).
  std::string reason{};  ///< Why it is not perf events; empty if it is.
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;

  static void map_json(auto& json, auto& self) {
    json("method", self.method);
    json.or_null("reason", self.reason);
    json("samples", self.samples);
    json("lost", self.lost);
  }
};

/// The result of perfctr --analyze: numawise.analysis/1.
struct Analysis {
  MachineSettings machine{};
  std::vector<std::string> command{};
  std::optional<RankIdentity> rank{};
  std::optional<double> started_at{};  ///< Seconds since 1970.
  double seconds = 0;                  ///< Wall time.
  /// How the program ended. Both are null if it was still running.
  std::optional<int> exit_status{};
  std::optional<int> signal{};
  SamplingSummary sampling{};

  TimeBreakdown time{};
  std::optional<JobRanks> job{};  ///< Only if the analysis covers several ranks.

  FunctionProfile profile{};

  std::vector<Allocation> allocations{};  ///< The largest access_share first.
  AccessSummary memory_accesses{};

  std::optional<DataPlacement> data_placement{};

  HardwareUse hardware{};

  std::vector<Finding> findings{};   ///< The largest gain first.
  std::vector<std::string> notes{};  ///< What could not be seen, and why.

  static void map_json(auto& json, auto& self) {
    json("machine", self.machine);
    json("command", self.command);
    json.if_any("rank", self.rank);
    json("unix_time", self.started_at);
    json("seconds", self.seconds);
    json("exit_status", self.exit_status);
    json("signal", self.signal);
    json("sampling", self.sampling);

    TimeBreakdown::map_json(json, self.time);
    json.if_any("job", self.job);

    FunctionProfile::map_json(json, self.profile);

    json("allocations", self.allocations);
    json("memory_accesses", self.memory_accesses);

    json("data_placement", self.data_placement);

    json("hardware", self.hardware);

    json("findings", self.findings);
    json("notes", self.notes);
  }
};

}  // namespace numawise
