#pragma once

#include <vector>

#include "affinity/processes.hpp"

namespace numawise {

/// The order in which a running process's threads get the entries of a list: the main thread, those that have
/// done real work, then the idle ones. From outside, that is all that tells a worker from a helper.
std::vector<ThreadState> order_for_pinning(std::vector<ThreadState> threads);

struct MovedThread {
  ThreadState before;
  int cpu = 0;
};

/// Binds each thread to its entry, going round the list. If one cannot be bound, all get their masks back.
std::vector<MovedThread> repin_process(pid_t process, const CpuList& cpus);

}  // namespace numawise
