#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"

// This machine's clocks and power limits. Null: the driver does not say.
namespace numawise {

struct ClockRange {
  std::optional<double> min_hz{};
  std::optional<double> base_hz{};
  std::optional<double> max_hz{};    ///< With turbo, where the driver knows of it.
  std::optional<double> limit_hz{};  ///< What the governor may use at present.
  std::optional<std::string> governor{};

  bool operator==(const ClockRange&) const = default;
};

struct ClockGroup {
  ClockRange range;
  CpuSet cpus;

  static void map_json(auto& json, auto& self) {
    json("cpus", self.cpus);
    json("min_hz", self.range.min_hz);
    json("base_hz", self.range.base_hz);
    json("max_hz", self.range.max_hz);
    json("limit_hz", self.range.limit_hz);
    json("governor", self.range.governor);
  }
};

/// CPUs with equal ranges together; none without a cpufreq driver.
std::vector<ClockGroup> read_clock_groups(const CpuSet& cpus);

struct TurboSwitch {
  bool is_on = false;
  std::string path;
  const char* value_for_off = "0";
};
std::optional<TurboSwitch> read_turbo_switch();

struct PowerLimit {
  std::string zone;  ///< Such as "package-0" or "package-0/dram".
  std::string name;  ///< Such as "long_term".
  double watts = 0;
  std::optional<double> window_s;
  std::optional<bool> is_enabled;

  static void map_json(auto& json, auto& self) {
    json("zone", self.zone);
    json("name", self.name);
    json("watts", self.watts);
    json("window_s", self.window_s);
    json("enabled", self.is_enabled);
  }
};
std::vector<PowerLimit> read_power_limits();

/// The clock of one busy core, timed on a chain of additions that take a cycle each. It takes some 30 ms,
/// during which the calling thread is bound to `cpu`.
double measure_clock_hz(int cpu);

}  // namespace numawise
