#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "counters/event_spec.hpp"
#include "counters/host.hpp"

// From an event's name to what this machine counts. The name is one of Linux's generic ones, one from sysfs,
// or the vendor's; a vendor's comes back as pmu/terms/ with that name.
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

/// What data/event-names.txt says that a name means on every CPU.
std::optional<std::string> find_synonym(std::string_view name);

/// The raw events that the installed groups have for this CPU.
std::vector<EventSpec> events_in_shipped_groups(const CounterHost& host);

/// The events that the site's copy of perf's pmu-events or of Intel's perfmon files has for this CPU.
std::vector<EventSpec> events_in_vendor_files(const CpuIdentity& cpu);

/// Whether libpfm4 is installed. It is loaded on first use, since linking it would slow every start.
bool has_libpfm();
/// The names of the core events that libpfm4 has for this CPU.
std::vector<std::string> events_in_libpfm();
/// Also tries each underscore as the one between an event and its unit mask, which is how LIKWID spells.
std::optional<EventSpec> find_in_libpfm(const CounterHost& host, const std::string& name);

/// Asks those three sources in turn. A hybrid CPU has an entry for each kind of core.
std::vector<EventSpec> find_vendor_event(const CounterHost& host, const std::string& name);

/// What the sum of these events is on this machine. Whatever depends on the machine and stands in the way
/// becomes the event's obstacle, so a file for another machine still loads.
Event resolve_event(const CounterHost& host, std::span<const EventSpec> specs);

inline Event resolve_event(const CounterHost& host, std::string_view source) {
  const EventSpec spec = parse_event_spec(source);
  return resolve_event(host, std::span(&spec, 1));
}

}  // namespace numawise
