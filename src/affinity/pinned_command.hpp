#pragma once

#include "affinity/launch.hpp"
#include "affinity/placement_report.hpp"
#include "affinity/ranks.hpp"
#include "memory/policy.hpp"

// Starting a user's command with its threads and pages in place.
namespace numawise {

struct PinnedCommand {
  Command command;
  CpuRequest cpus;  ///< Unused if `ranks` has a layout.
  RankOptions ranks;
  PinRequest pinning;  ///< Its CPUs are yet to be chosen.
  MemoryRequest memory;
  bool is_watch_only = false;  ///< For run_verified(): no mask and no variable is changed.
};

/// Replaces this process with the command, or throws.
[[noreturn]] void exec_pinned(PinnedCommand request, const Messages& messages);

struct VerifiedRun {
  PlacementResult result;
  int wait_status = 0;
};

/// Runs it as a child, and watches where its threads and pages go.
VerifiedRun run_verified(PinnedCommand request, const Messages& messages);

}  // namespace numawise
