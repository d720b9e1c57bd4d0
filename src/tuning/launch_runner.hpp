#pragma once

#include "base/descriptor.hpp"
#include "tuning/energy_meter.hpp"
#include "tuning/figure_pattern.hpp"
#include "tuning/timed_process.hpp"
#include "tuning/trials.hpp"

namespace numawise {

/// What is done around each run, and what is taken from it.
struct TrialRules {
  TuningGoal goal = TuningGoal::time;
  std::optional<std::string> pattern{};  ///< For the goals maximize and minimize.
  std::optional<std::string> prepare{};
  std::optional<std::string> check{};
  std::optional<std::string> input{};

  bool operator==(const TrialRules&) const = default;

  static void map_json(auto& json, auto& self) {
    json("goal", self.goal);
    json("pattern", self.pattern);
    json("prepare", self.prepare);
    json("check", self.check);
    json("input", self.input);
  }
};

/// Runs launches on this machine. It blocks signals as TimedProcesses does.
class LaunchRunner {
 public:
  /// Throws if the rules cannot be followed here. `cpus` are all that any launch uses.
  LaunchRunner(TrialRules rules, const Topology& topology, const CpuList& cpus);

  /// Leaves no process behind. Throws if --prepare fails, or if the launch's first word cannot be run.
  TrialOutcome run(const Command& launch, const TrialLimits& limits);

  [[nodiscard]] int interruption() const { return processes_.interruption(); }
  /// The end of what the first run that failed wrote to stderr.
  [[nodiscard]] const std::optional<std::string>& first_errors() const { return first_errors_; }

 private:
  TrialOutcome attempt(const Command& launch, const TrialLimits& limits, double deadline);
  TimedProcesses::Ending run_in_shell(const std::string& line, const Descriptor& input, double deadline);
  [[nodiscard]] Reading printed_figure() const;

  TrialRules rules_;
  std::optional<FigurePattern> pattern_;
  std::optional<EnergyMeter> energy_;
  Descriptor nothing_;
  Descriptor output_;  ///< /dev/null unless something reads it.
  Descriptor errors_;
  Descriptor shell_output_;
  TimedProcesses processes_;
  std::optional<std::string> first_errors_;
  bool was_suspended_ = false;
};

}  // namespace numawise
