#pragma once

#include <string>

#include "counters/events.hpp"

namespace numawise {

/// Why perf_event_open refused an event with this errno, in words that say what to do about it.
std::string explain_refusal(const Event& event, int code);

}  // namespace numawise
