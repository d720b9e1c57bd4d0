#pragma once

#include <string>
#include <vector>

#include "topology/settings.hpp"

namespace numawise {

/// A member of results that runs are judged by.
struct Measure {
  const char* key;
  const char* title;
  const char* unit;
  double divisor;  ///< From the JSON's base unit to `unit`.
  bool is_higher_better;
};

/// One number of a saved run, under a label that finds it again in another run of the same kind.
struct SavedFigure {
  std::string label;
  const Measure* measure = nullptr;
  Summary summary{};
  std::string variant{};

  static void map_json(auto& json, auto& self) {
    json("label", self.label);
    json.or_null("variant", self.variant);
    json(self.measure->key, self.summary);
  }
};

/// What is compared of a profile or of results, whatever their experiment.
struct SavedRun {
  std::string file;
  MachineSettings machine{};
  std::optional<std::string> fingerprint{};
  std::string experiment{};
  CpuSet cpus{};
  /// With distinct labels, and without a profile's curves against size: near the edge of a cache those differ
  /// from run to run.
  std::vector<SavedFigure> figures{};
  std::size_t failed_checks = 0;
  std::optional<std::string> disturbance{};
};

/// Throws if it has no figures.
SavedRun saved_run(const std::string& file, const Value& document);

/// What tells a result from the others of its run.
std::string label_of(const Value& result);

/// Its main figures; none if it failed its check.
std::vector<SavedFigure> figures_of_result(const Value& result);

}  // namespace numawise
