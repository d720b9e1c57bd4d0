#pragma once

#include <cstdint>
#include <functional>

#include "common/machine.hpp"
#include "model/ecm.hpp"
#include "topology/cache_levels.hpp"

// bench model: what is modelled, on which machine, and what was measured beside it.
namespace numawise {

struct ModelMachine {
  MachineModel figures;
  std::string source;  ///< Where they come from, in words.
  /// What one thread can count on in each cache, innermost first.
  std::vector<CacheLevel> caches{};
  /// The CPUs to measure on, one on each core. Null if nothing about this machine is needed.
  std::optional<ChosenCpus> chosen{};
  std::optional<std::string> disturbance{};  ///< Of its profile.
};

/// The options that give a machine's figures.
std::vector<OldOption> machine_figure_options();
/// From a profile, from those options, or from both.
ModelMachine requested_model_machine(const Tool& tool);

struct ModelMeasurement {
  double updates_per_s = 0;
  std::string variant;
};

struct ModelSubject {
  LoopModel loop;
  /// What it has to say before the models, such as layer conditions.
  Report preface{"model"};
  bool has_levels = true;  ///< Whether its size can be chosen to fit a cache.
  /// Throws if the result is wrong.
  std::function<ModelMeasurement(const CpuList& cpus, std::uint64_t size_bytes)> measure{};
};

/// Throws for a mistake in the loop, which must not wait for a profile to be measured.
void check_subject(const Tool& tool);
ModelSubject kernel_subject(const Tool& tool, const ModelMachine& machine);
ModelSubject jacobi_subject(const Tool& tool, const ModelMachine& machine);

/// Updates per second.
struct ModelMeasurements {
  std::string variant{};
  std::map<std::string, double> by_level{};  ///< Of one core.
  std::map<std::size_t, double> by_cores{};  ///< In memory.
};

void add_roofline_model(Report& report, const LoopModel& loop, const MachineModel& machine,
                        const ModelMeasurements& measured);
void add_ecm_model(Report& report, const LoopModel& loop, const MachineModel& machine,
                   const ModelMeasurements& measured, Overlap overlap);

}  // namespace numawise
