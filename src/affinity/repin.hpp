#pragma once

#include <vector>

#include "affinity/cpu_choice.hpp"
#include "affinity/observed_placement.hpp"
#include "memory/policy.hpp"

namespace numawise {

/// The order in which a running process's threads get the entries of a list: the main thread, those that have
/// done real work, then the idle ones. From outside, that is all that tells a worker from a helper.
std::vector<ThreadState> order_for_pinning(std::vector<ThreadState> threads);

/// Binds each thread to its entry, going round the list, and moves the pages after them. If a thread cannot
/// be bound, all get their masks back. Returns where threads and pages are afterwards.
ObservedPlacement repin_process(pid_t process, ChosenCpus chosen, const MemoryRequest& memory,
                                const Messages& messages);

}  // namespace numawise
