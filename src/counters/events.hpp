#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

/// An event that the kernel names the same on every CPU, whether or not a CPU can count it.
struct Event {
  std::string name;  ///< As `perf list` spells it.
  std::uint32_t type = 0;
  std::uint64_t config = 0;

  [[nodiscard]] bool is_software() const;
  /// Such an event always reads 0 when the kernel's own work is excluded.
  [[nodiscard]] bool occurs_in_kernel_only() const;
};

std::vector<Event> generic_events();

/// Takes any letter case, '_' for '-', and perf's short forms such as "cs".
std::optional<Event> find_event(std::string_view name);

/// The remedy for a name that find_event() does not know.
std::string suggest_event(std::string_view name);

}  // namespace numawise
