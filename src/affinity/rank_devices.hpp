#pragma once

#include "affinity/pin_plan.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {

/// The GPUs and the network card of one rank.
struct RankDevices {
  /// Domains such as "G2". Those that we did not choose have the runtime's own names.
  std::vector<std::string> gpus{};
  std::optional<std::string> nic{};
  Environment variables{};  ///< What selects them. A result does not keep it.

  bool operator==(const RankDevices&) const = default;

  /// For a rank's box in a drawing.
  [[nodiscard]] std::vector<std::string> label_lines(std::size_t local_rank) const {
    std::vector<std::string> lines{text("r{}", local_rank)};
    if (!gpus.empty()) lines.push_back(join(gpus, ","));
    if (nic) lines.push_back(*nic);
    return lines;
  }

  static void map_json(auto& json, auto& self) {
    json.if_any("gpus", self.gpus);
    json.if_any("nic", self.nic);
  }
};

}  // namespace numawise
