#pragma once

#include "counters/group.hpp"

namespace numawise {

/// A group's formulas in a rank's result, so that metrics can be taken of the sums over all ranks on a
/// machine that has neither the group's file nor its CPU.
struct SavedFormulas {
  struct Entry {
    std::string formula{};
    std::optional<std::vector<std::string>> inputs{};  ///< For each variable, as in "time" or "event 2".
    std::string reason{};                              ///< Why there is no formula.

    static void map_json(auto& json, auto& self) {
      json.if_any("formula", self.formula);
      json.if_any("inputs", self.inputs);
      json.if_any("reason", self.reason);
    }
  };

  std::optional<double> nominal_hz{};
  std::optional<double> sockets{};
  std::optional<double> numa_domains{};
  std::vector<Entry> quantities{};
  std::vector<Entry> metrics{};

  static SavedFormulas of(const Group& group, const MachineConstants& constants);
  /// A group that has only quantities and metrics. Null if the formulas do not fit so many events.
  [[nodiscard]] std::optional<Group> compile(std::size_t events) const;
  [[nodiscard]] MachineConstants constants() const;

  static void map_json(auto& json, auto& self) {
    json("nominal_hz", self.nominal_hz);
    json("sockets", self.sockets);
    json("numa_domains", self.numa_domains);
    json("quantities", self.quantities);
    json("metrics", self.metrics);
  }
};

}  // namespace numawise
