#pragma once

#include <optional>
#include <string>

#include "base/cpu_times.hpp"
#include "report/statistics.hpp"

namespace numawise {

/// A warning if the middle half of the samples spans more than a tenth of their median.
std::optional<std::string> noise_warning(const Summary& samples);

/// Notices other programs on any CPU, since caches and memory are shared, and time taken by a hypervisor.
class BusyWatch {
 public:
  BusyWatch();
  /// About the time since construction.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  CpuTimes machine_;
  double own_seconds_;
  double started_at_;
};

}  // namespace numawise
