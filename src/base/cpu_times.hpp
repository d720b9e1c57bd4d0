#pragma once

#include <map>

namespace numawise {

/// A CPU's time since boot, in the kernel's ticks of usually 10 ms.
struct CpuTimes {
  double busy_seconds = 0;    ///< In user and kernel mode, and in interrupts.
  double stolen_seconds = 0;  ///< Given to others by a hypervisor.
  double idle_seconds = 0;
};

/// From 0 to 1. It goes by the idle time, which Linux takes from a clock, while it only samples the busy
/// time.
double load_between(const CpuTimes& before, const CpuTimes& after, double seconds);

/// By CPU, from /proc/stat; empty if that cannot be read.
std::map<int, CpuTimes> read_cpu_times();

}  // namespace numawise
