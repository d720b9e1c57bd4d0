#pragma once

#include <optional>
#include <string>
#include <vector>

#include "counters/event_spec.hpp"
#include "counters/host.hpp"

// Events by the names that their makers give them. Each comes back as pmu/terms/ with that name.
namespace numawise {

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

}  // namespace numawise
