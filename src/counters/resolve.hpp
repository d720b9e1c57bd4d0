#pragma once

#include <span>

#include "counters/event_spec.hpp"
#include "counters/host.hpp"

namespace numawise {

/// What the sum of these events is on this machine. Whatever depends on the machine and stands in the way
/// becomes the event's obstacle, so a file for another machine still loads.
Event resolve_event(const CounterHost& host, std::span<const EventSpec> specs);

inline Event resolve_event(const CounterHost& host, std::string_view source) {
  const EventSpec spec = parse_event_spec(source);
  return resolve_event(host, std::span(&spec, 1));
}

}  // namespace numawise
