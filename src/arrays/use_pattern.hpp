#pragma once

#include "arrays/replay.hpp"

namespace numawise {

/// How the threads of different nodes divide an allocation among them.
enum class UsePattern {
  fixed,     ///< Each part is used from one node.
  phases,    ///< The same, but which node that is changes now and then.
  sweeping,  ///< The threads go through it together, and take whichever part is next.
  shared     ///< All nodes use all parts.
};

/// `accesses` are one allocation's, in the order of time. The pattern is `fixed` only if moving each part to
/// its users would mend much of `remote_share`.
UsePattern pattern_of_use(const PlacedAccesses& accesses, double remote_share);

/// Without those at the start and at the end that one thread made alone, as when it initializes or checks the
/// data. All of them if fewer than `least` would remain.
PlacedAccesses without_serial_ends(const PlacedAccesses& accesses, std::size_t least);

}  // namespace numawise
