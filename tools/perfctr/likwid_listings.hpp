#pragma once

#include <optional>
#include <string>

#include "common/output.hpp"
#include "counters/host.hpp"

namespace numawise {

/// The text of likwid-perfctr's -a, -e, -E or -H, which scripts cut up, and which -O does not change. Null
/// under our own name, for JSON, and for any other request.
std::optional<std::string> likwid_listing(const Tool& tool, const Output& output, const CounterHost& host);

}  // namespace numawise
