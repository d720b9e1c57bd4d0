#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// Another process that uses CPU time.
struct OtherProcess {
  pid_t pid = 0;
  std::string name{};
  std::string user{};
  CpuSet cpus{};    ///< Where its working threads last ran.
  double load = 0;  ///< In CPUs.

  static void map_json(auto& json, auto& self) {
    json("pid", self.pid);
    json("name", self.name);
    json("user", self.user);
    json("cpus", self.cpus);
    json("used_cpus", self.load);
  }
};

/// Sleeps for `seconds`, and gives those that worked meanwhile, the busiest first. It misses what /proc
/// hides, and processes that live for less than that time.
std::vector<OtherProcess> watch_other_processes(double seconds);

/// "process 4711 (a.out, user ann, 100% CPU)", for the first few.
std::string name_processes(const std::vector<OtherProcess>& others);

/// Sleeps for `seconds`, and gives the CPUs that were busy for at least `least_share` of that time. That
/// shows a process of low priority too, which makes way for a measurement.
CpuSet watch_busy_cpus(double seconds, double least_share);

}  // namespace numawise
