#pragma once

#include "model/machine.hpp"
#include "report/value.hpp"

// What the models take from a profile.
namespace numawise {

/// The results of one part, such as "peak", that have passed their check.
std::vector<const Value*> results_in_part(const Value& profile, std::string_view part);

/// The most that some of the profile's cores can do.
struct Ceilings {
  struct Ceiling {
    std::string name;
    double height = 0;
  };

  std::size_t cores = 0;
  /// Flop/s for each width, narrowest first.
  std::vector<Ceiling> double_peaks{};
  std::vector<Ceiling> single_peaks{};
  /// Bytes/s for each level, innermost first: the best kernel's traffic, with write-allocate outside L1.
  std::vector<Ceiling> bandwidths{};

  [[nodiscard]] std::optional<double> peak(bool is_single) const;
  [[nodiscard]] std::optional<double> bandwidth(std::string_view level) const;
};

/// For fewer cores than the profile's, one core's figures are multiplied, up to those of all. Null: all.
Ceilings ceilings_of(const Value& profile, std::optional<std::size_t> cores = std::nullopt);

/// A link's cost is what a plain loop takes longer with its data outside that link than inside.
MachineModel machine_model_of(const Value& profile);

}  // namespace numawise
