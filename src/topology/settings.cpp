#include "topology/settings.hpp"

#include <sys/utsname.h>

#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

std::optional<std::string> read_governor(const CpuSet& cpus) {
  std::set<std::string> governors;
  for (const int cpu : cpus) {
    const auto governor =
        read_system_text(text("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpu));
    if (governor) governors.insert(*governor);
  }
  if (governors.empty()) return std::nullopt;
  return join(std::vector(governors.begin(), governors.end()), ",");
}

/// The word in brackets, as in "always [madvise] never".
std::optional<std::string> read_choice(std::string_view path) {
  const std::string choices = read_system_text(path).value_or("");
  for (const std::string_view word : words(choices)) {
    if (word.starts_with('[') && word.ends_with(']')) return std::string(word.substr(1, word.size() - 2));
  }
  return std::nullopt;
}

}  // namespace

std::string host_name() { return system_names().nodename; }

MachineSettings read_machine_settings(const Topology& topology) {
  MachineSettings settings{
      .host = host_name(),
      .cpu_name = topology.cpu_name,
      .kernel = system_names().release,
      .governor = read_governor(topology.allowed_cpus()),
      .transparent_huge_pages = read_choice("/sys/kernel/mm/transparent_hugepage/enabled"),
      .allowed_cpus = topology.allowed_cpus()};
  if (const auto mode = read_system_number("/proc/sys/kernel/numa_balancing")) {
    settings.numa_balancing = *mode != 0;
  }
  return settings;
}

}  // namespace numawise
