#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// What one PMU is told to count.
struct Encoding {
  std::string pmu{};  ///< Its name in sysfs; empty for a generic event that any PMU may serve.
  std::uint32_t type = 0;
  std::array<std::uint64_t, 3> config{};
  double scale = 1;
  /// The CPUs that have this PMU, or on which a socket-wide one is opened. Null: all.
  std::optional<CpuSet> cpus{};
  bool counts_user = true;
  bool counts_kernel = false;
  /// Stands for a unit that has nothing to count, and is never opened.
  bool is_zero = false;
  /// The config of the event that must lead this one's kernel group, as Intel's top-down events need.
  std::optional<std::uint64_t> leader_config{};
  /// In a plan for another machine the terms as they were written. Only that machine's kernel knows the type
  /// and the bits that they stand for, so such an encoding is never opened.
  std::optional<std::string> planned_terms{};

  [[nodiscard]] bool is_software() const { return type == PERF_TYPE_SOFTWARE; }
  [[nodiscard]] bool applies_to(int cpu) const { return !cpus || cpus->contains(cpu); }
  [[nodiscard]] Encoding leader() const;
  /// "type 4, config 0x1c7", and whatever else is unusual.
  [[nodiscard]] std::string description() const;
};

/// An event as this machine counts it. Its count on a CPU is the sum over the encodings that apply there.
struct Event {
  std::string name{};  ///< What the user's words resolved to.
  std::string unit{};
  bool is_socket_wide = false;
  std::vector<Encoding> encodings{};
  /// Why there are no encodings.
  std::string obstacle{};
  /// The obstacle is that the machine has the PMU, and that nothing by this name is known for it.
  bool is_unknown = false;
  /// It is a bare name that nothing here knows, although another machine might.
  bool is_unresolved_name = false;

  /// The kernel's number for it, if it is one of the kernel's generic software events.
  [[nodiscard]] std::optional<std::uint64_t> software_config() const;
  /// Whether it takes up one of the hardware's few counters.
  [[nodiscard]] bool needs_counter() const;
};

/// Disabled, and read with both of its times.
perf_event_attr attributes_of(const Encoding& encoding);

}  // namespace numawise
