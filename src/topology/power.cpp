#include "topology/power.hpp"

#include <algorithm>

#include <cstdint>
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {
namespace {

/// Drivers write 0 for what they do not know.
std::optional<double> read_positive(const std::string& path, double unit) {
  const std::optional<std::int64_t> number = read_system_number(path);
  if (number.value_or(0) <= 0) return std::nullopt;
  return static_cast<double>(*number) * unit;
}

std::optional<double> read_millionths(const std::string& path) {
  const std::optional<double> number = read_positive(path, 1);
  return number ? std::optional(*number / 1e6) : std::nullopt;
}

ClockRange read_clock_range(int cpu) {
  const std::string directory = text("/sys/devices/system/cpu/cpu{}/", cpu);
  ClockRange range{.min_hz = read_positive(directory + "cpufreq/cpuinfo_min_freq", 1e3),
                   .base_hz = read_positive(directory + "cpufreq/base_frequency", 1e3),
                   .max_hz = read_positive(directory + "cpufreq/cpuinfo_max_freq", 1e3),
                   .limit_hz = read_positive(directory + "cpufreq/scaling_max_freq", 1e3),
                   .governor = read_system_text(directory + "cpufreq/scaling_governor")};
  if (!range.base_hz) range.base_hz = read_positive(directory + "acpi_cppc/nominal_freq", 1e6);
  return range;
}

/// The subzone intel-rapl:0:1 belongs to the zone intel-rapl:0.
std::string zone_title(const std::string& zone) {
  std::string name = read_system_text(text("/sys/class/powercap/{}/name", zone)).value_or(zone);
  if (std::ranges::count(zone, ':') > 1)
    return text("{}/{}", zone_title(zone.substr(0, zone.rfind(':'))), name);
  return zone.starts_with("intel-rapl:") ? name : text("{} ({})", name, zone);
}

constexpr int additions_per_turn = 100;
constexpr int turns = 10'000;

/// Register to register: recent cores fold the addition of a constant away.
void add_in_a_chain() {
  std::uint64_t sum = 0;
  const std::uint64_t term = 3;
  for (int turn = 0; turn < turns; ++turn) {
#if defined(__x86_64__)
    __asm__ volatile(".rept %c2\n add %1, %0\n .endr" : "+&r"(sum) : "r"(term), "i"(additions_per_turn));
#else
    __asm__ volatile(".rept %c2\n add %0, %0, %1\n .endr" : "+&r"(sum) : "r"(term), "i"(additions_per_turn));
#endif
  }
}

}  // namespace

std::vector<ClockGroup> read_clock_groups(const CpuSet& cpus) {
  std::vector<ClockGroup> groups;
  for (const int cpu : cpus) {
    const ClockRange range = read_clock_range(cpu);
    if (range == ClockRange()) continue;
    auto group = std::ranges::find(groups, range, &ClockGroup::range);
    if (group == groups.end()) group = groups.insert(group, {range, {}});
    group->cpus.insert(cpu);
  }
  return groups;
}

std::optional<TurboSwitch> read_turbo_switch() {
  const char* inhibit = "/sys/devices/system/cpu/intel_pstate/no_turbo";
  if (const auto value = read_system_number(inhibit)) return TurboSwitch{*value == 0, inhibit, "1"};
  const char* boost = "/sys/devices/system/cpu/cpufreq/boost";
  if (const auto value = read_system_number(boost)) return TurboSwitch{*value != 0, boost, "0"};
  return std::nullopt;
}

std::vector<PowerLimit> read_power_limits() {
  std::vector<PowerLimit> limits;
  for (const std::string& zone : list_system_directory("/sys/class/powercap")) {
    const std::optional<std::int64_t> enabled =
        read_system_number(text("/sys/class/powercap/{}/enabled", zone));
    for (int index = 0;; ++index) {
      const std::string prefix = text("/sys/class/powercap/{}/constraint_{}_", zone, index);
      if (!read_system_text(prefix + "power_limit_uw")) break;
      const std::optional<double> watts = read_millionths(prefix + "power_limit_uw");
      if (!watts) continue;
      limits.push_back({zone_title(zone), read_system_text(prefix + "name").value_or(std::to_string(index)),
                        *watts, read_millionths(prefix + "time_window_us"),
                        enabled ? std::optional(*enabled != 0) : std::nullopt});
    }
  }
  return limits;
}

double measure_clock_hz(int cpu) {
  const CpuSet before = own_affinity();
  bind_thread(0, {cpu});
  // The fastest of many short runs: the governor needs time, and interruptions only ever add some.
  double fastest = 0;
  for (const double deadline = monotonic_seconds() + 0.03; fastest == 0 || monotonic_seconds() < deadline;) {
    const double start = monotonic_seconds();
    add_in_a_chain();
    fastest = std::max(fastest, additions_per_turn * turns / (monotonic_seconds() - start));
  }
  bind_thread(0, before);
  return fastest;
}

}  // namespace numawise
