#pragma once

namespace numawise {

/// Makes sure that numawise_next_touch_fault() sees SIGSEGV first. What it does not claim goes on to the
/// program's own handler, or ends the process as usual. False if handlers have been stacked too deep. Calls
/// must not overlap.
bool intercept_faults();

}  // namespace numawise
