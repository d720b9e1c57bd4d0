#include "base/cpu_times.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {

std::map<int, CpuTimes> read_cpu_times() {
  enum Field : std::size_t { user = 1, nice, system, idle, iowait, irq, softirq, steal };
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  const std::string table = read_system_text("/proc/stat").value_or("");
  std::map<int, CpuTimes> times;
  for (const std::string_view line : split(table, '\n')) {
    if (!line.starts_with("cpu")) continue;
    const std::vector<std::string_view> fields = words(line);
    const std::optional<std::uint64_t> cpu = to_unsigned(fields[0].substr(3));
    if (!cpu || fields.size() <= steal) continue;
    const auto seconds = [&](Field field) {
      return static_cast<double>(to_unsigned(fields[field]).value_or(0)) / ticks_per_second;
    };
    times[static_cast<int>(*cpu)] = {
        seconds(user) + seconds(nice) + seconds(system) + seconds(irq) + seconds(softirq), seconds(steal),
        seconds(idle) + seconds(iowait)};
  }
  return times;
}

double load_between(const CpuTimes& before, const CpuTimes& after, double seconds) {
  const double unused =
      after.idle_seconds - before.idle_seconds + after.stolen_seconds - before.stolen_seconds;
  return std::clamp(1 - unused / seconds, 0.0, 1.0);
}

}  // namespace numawise
