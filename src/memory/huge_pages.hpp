#pragma once

#include <sys/prctl.h>

#include "base/error.hpp"

namespace numawise {

/// For this process and the programs that it starts, whatever the machine's setting or their own advice.
inline void forbid_transparent_huge_pages() {
  if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0) throw errno_error("cannot switch off huge pages");
}

}  // namespace numawise
