#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// Another process that uses CPU time.
struct Rival {
  pid_t pid = 0;
  std::string name{};
  std::string user{};
  CpuSet cpus{};    ///< Where its working threads last ran.
  double load = 0;  ///< In CPUs.
};

/// Sleeps for `seconds`, and gives those that worked meanwhile, the busiest first. It misses what /proc
/// hides, and processes that live for less than that time.
std::vector<Rival> watch_for_rivals(double seconds);

/// "process 4711 (a.out, user ann, 100% CPU)", for the first few.
std::string name_rivals(const std::vector<Rival>& rivals);

}  // namespace numawise
