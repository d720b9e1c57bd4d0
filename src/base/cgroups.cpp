#include "base/cgroups.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {

std::vector<Cgroup> cgroups_of(std::string_view process, std::string_view controller) {
  std::vector<Cgroup> cgroups;
  const std::string memberships = read_system_text(text("/proc/{}/cgroup", process)).value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');  // id:controllers:path
    if (fields.size() < 3) continue;
    const bool is_version2 = fields[1].empty();
    if (!is_version2 && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const std::string mount = is_version2 ? "/sys/fs/cgroup" : text("/sys/fs/cgroup/{}", controller);
    std::string_view group = line.substr(fields[0].size() + fields[1].size() + 2);
    if (group == "/") group = {};
    for (;; group = group.substr(0, group.rfind('/'))) {
      cgroups.push_back({text("{}{}", mount, group), is_version2});
      if (group.find('/') == std::string_view::npos) break;
    }
  }
  return cgroups;
}

std::optional<double> cpu_quota_of(const Cgroup& cgroup) {
  const auto file = [&](const char* name) {
    return read_system_text(text("{}/{}", cgroup.directory, name)).value_or("");
  };
  const std::string both = cgroup.is_version2
                               ? file("cpu.max")
                               : text("{} {}", file("cpu.cfs_quota_us"), file("cpu.cfs_period_us"));
  const std::vector<std::string_view> fields = words(both);
  if (fields.size() != 2 || !to_unsigned(fields[0]) || to_unsigned(fields[1]).value_or(0) == 0) return {};
  return static_cast<double>(*to_unsigned(fields[0])) / static_cast<double>(*to_unsigned(fields[1]));
}

}  // namespace numawise
