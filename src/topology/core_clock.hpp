#pragma once

namespace numawise {

/// The clock of one busy core, timed on a chain of additions that take a cycle each. It takes some 30 ms,
/// during which the calling thread is bound to `cpu`.
double measure_clock_hz(int cpu);

}  // namespace numawise
