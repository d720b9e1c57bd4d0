#pragma once

#include <sys/types.h>

#include <optional>

#include "base/id_set.hpp"

namespace numawise {

/// The CPUs that the calling thread may run on, as the kernel reports them.
CpuSet own_affinity();

/// The same for any thread; null if it has ended.
std::optional<CpuSet> thread_affinity(pid_t thread);

/// Confines a thread (0: the caller) and reads the mask back. The kernel drops CPUs that are offline or
/// outside the cpuset without a word; here that is an error.
void bind_thread(pid_t thread, const CpuSet& cpus);

}  // namespace numawise
