#pragma once

#include "affinity/channel.hpp"
#include "affinity/pin_plan.hpp"

namespace numawise {

/// `preload`, a value of LD_PRELOAD, with the recorder at its place: behind sanitizers' runtimes, which must
/// come first, and behind pin's shim, which must see the program's own start routines. Allocators follow it,
/// so that it sees the calls to them.
std::string with_recorder(std::string_view preload, const std::string& recorder);

/// Sets the two variables that the recorder needs, for a command to inherit. False if the program's loader
/// would fail on the recorder, so that it is left out.
bool preload_recorder(const std::string& program, const Channel& channel, std::optional<PinPlan>& pinning);

}  // namespace numawise
