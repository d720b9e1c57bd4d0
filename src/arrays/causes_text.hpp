#pragma once

#include "arrays/causes.hpp"

namespace numawise {

/// For remedies that are launch lines.
struct RemedyLaunch {
  Command command{};  ///< Empty if the program cannot simply be started again, like one rank of a job.
  std::optional<std::string> cpus{};  ///< The expression with which perfctr pinned it.
};

/// "main at app.c:12" or "grid", for a label.
std::string allocation_label(const Allocation& allocation);

/// The finding for faults of one kind, without its gain. It describes the first, and counts the others.
Finding data_finding(std::span<const DataFault> faults, const Replay& replay, const RemedyLaunch& launch);

}  // namespace numawise
