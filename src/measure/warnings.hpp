#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_times.hpp"
#include "report/json_members.hpp"

namespace numawise {

/// A reason to doubt one point's figures.
struct Warning {
  enum class Kind { busy, noisy, other };

  Kind kind = Kind::other;
  std::string text{};

  /// Its text is "<headline>: <details>".
  static Warning of(Kind kind, const std::string& details);
  /// What all warnings of its kind say, such as "the machine is busy".
  [[nodiscard]] std::string headline() const;
  /// For a file that has no kinds.
  static Kind kind_of_text(std::string_view warning);
};

constexpr auto names_of(Warning::Kind /*kind*/) { return std::array{"busy", "noisy", "other"}; }

/// A warning if the middle half of the samples spans more than a tenth of their median.
std::optional<Warning> noise_warning(const Summary& samples);

/// Notices other programs on any CPU, since caches and memory are shared, and time taken by a hypervisor.
class BusyWatch {
 public:
  BusyWatch();
  /// About the time since construction.
  [[nodiscard]] std::optional<Warning> warning() const;

 private:
  CpuTimes machine_;
  double own_seconds_;
  double started_at_;
};

}  // namespace numawise
