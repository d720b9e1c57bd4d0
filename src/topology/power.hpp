#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"

// What this machine's sysfs declares about clocks and power. Null: the driver does not say.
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
};
std::vector<PowerLimit> read_power_limits();

}  // namespace numawise
