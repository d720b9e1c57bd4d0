#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "report/value.hpp"

// The warnings that a run's points carry. Each is "<trouble>: <details>".
namespace numawise {

/// Saved files are recognised by these words, so they must stay.
constexpr std::string_view busy_trouble = "the machine is busy";

/// Of one point, each once: a point that is measured in parts can have a warning from each.
std::set<std::string> troubles_in(const std::vector<std::string>& warnings);

/// At how many of a document's points each trouble arose.
std::map<std::string, std::size_t> count_troubles(const Value& document);

/// "measured on a busy machine (at 3 of 96 points)", or null if nothing else ran.
std::optional<std::string> disturbance_of(const Value& document);

}  // namespace numawise
