#pragma once

#include <vector>

#include "base/id_set.hpp"

namespace numawise {

struct CpuHealth {
  /// From a chain of dependent additions, which a busy SMT sibling hardly slows.
  double clock_hz = 0;
  /// The part of the time in which the measuring thread had the CPU.
  double share = 0;

  [[nodiscard]] bool was_alone() const { return share > 0.75; }
};

/// Runs on all the CPUs at once, for about a seventh of a second.
std::vector<CpuHealth> measure_cpu_health(const CpuList& cpus);

/// Sleeps for `seconds`, and says for which part of it each CPU was busy. That shows a process of low
/// priority, which makes way for a measurement. Zero where the kernel does not say.
std::vector<double> watch_idle_cpus(const CpuList& cpus, double seconds);

}  // namespace numawise
