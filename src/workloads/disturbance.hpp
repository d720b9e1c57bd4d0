#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"
#include "report/statistics.hpp"

namespace numawise {

/// A warning if the middle half of the samples spans more than a tenth of their median.
std::optional<std::string> noise_warning(const Summary& samples);

}  // namespace numawise
