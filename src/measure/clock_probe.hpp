#pragma once

namespace numawise {

/// The clock of the calling thread's core at this moment. It takes some 30 microseconds. Cores keep the clock
/// of a load for most of a millisecond, so a call right after a loop gives the clock under that loop.
double probe_clock_hz();

}  // namespace numawise
