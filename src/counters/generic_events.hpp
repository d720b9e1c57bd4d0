#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

/// An event that the kernel names the same on every CPU, whether or not a CPU can count it.
struct GenericEvent {
  std::string name;  ///< As `perf list` spells it.
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

std::vector<GenericEvent> generic_events();

/// Takes any letter case, '_' for '-', and perf's short forms such as "cs".
std::optional<GenericEvent> find_generic_event(std::string_view name);

/// "did you mean 'cycles'? " for a name that is a few keystrokes from a generic one, else "".
std::string suggest_generic_event(std::string_view name);

}  // namespace numawise
