#pragma once

#include "common/tool.hpp"
#include "measure/runner.hpp"

namespace numawise {

/// One line on stderr that is rewritten in place. It shows only on a terminal, and not under -q.
Progress progress_bar(const Tool& tool);

}  // namespace numawise
