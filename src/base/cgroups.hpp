#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

struct Cgroup {
  std::string directory;  ///< Below /sys/fs/cgroup.
  bool is_version2 = false;
};

/// A process's cgroups for a controller such as "memory", and all those above them, since batch systems set
/// their limits on the job and not on the task. `process` is a number or "self".
std::vector<Cgroup> cgroups_of(std::string_view process, std::string_view controller);

/// In CPUs; null if the cgroup sets no limit.
std::optional<double> cpu_quota_of(const Cgroup& cgroup);

}  // namespace numawise
