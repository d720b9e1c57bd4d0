#pragma once

#include <optional>
#include <string>

namespace numawise {

/// A figure from the PMU, or the reason why there is none.
struct CountedFigure {
  std::optional<double> value{};
  std::string reason{};

  static void map_json(auto& json, auto& self) {
    json("value", self.value);
    json.or_null("reason", self.reason);
  }
};

/// What the hardware did in the whole run, beside what the node's profile says that these cores can do.
struct HardwareUse {
  CountedFigure instructions_per_cycle{};
  CountedFigure flops_per_s{};  ///< Double precision.
  CountedFigure bytes_per_s{};  ///< To and from memory, by all that ran on the program's sockets.
  std::optional<double> peak_flops_per_s{};
  std::optional<double> peak_bytes_per_s{};
  std::optional<bool> is_memory_bound{};
  std::string reason{};  ///< Why that is not known.

  static void map_json(auto& json, auto& self) {
    json("ipc", self.instructions_per_cycle);
    json("flops_per_s", self.flops_per_s);
    json("bytes_per_s", self.bytes_per_s);
    json("peak_flops_per_s", self.peak_flops_per_s);
    json("peak_bytes_per_s", self.peak_bytes_per_s);
    json("memory_bound", self.is_memory_bound);
    json.or_null("reason", self.reason);
  }
};

}  // namespace numawise
