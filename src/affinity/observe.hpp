#pragma once

#include "affinity/channel.hpp"
#include "affinity/child.hpp"
#include "affinity/observed_placement.hpp"

namespace numawise {

/// Any running process, watched for a quarter of a second to see which threads are busy.
ObservedPlacement observe_running(pid_t process);

struct ObservedRun {
  ObservedPlacement observed;
  ChildEnd end;
};

/// Starts the child, and watches it and its descendants to the end. The channel needs SECTION_THREADS, and
/// the child's pinning must name it as its thread_file.
ObservedRun observe_command(Child& child, const PinRequest& request, Channel& channel);

}  // namespace numawise
