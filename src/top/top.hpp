#pragma once

#include <string>
#include <vector>

namespace numawise {

constexpr double default_top_seconds = 1;

/// perfctr --top, until the user quits. Returns the exit status, or ends by the signal that stopped it.
int show_top(const std::vector<std::string>& job_patterns, double interval_seconds);

}  // namespace numawise
