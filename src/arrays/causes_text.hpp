#pragma once

#include "arrays/causes.hpp"

namespace numawise {

/// For remedies that are launch lines.
struct RemedyLaunch {
  std::string command{};  ///< As a shell reads it. Empty if the program cannot simply be started again.
  std::string pinning{};  ///< The user's own, in pin's words, such as "-c S0". Empty if there was none.
};

/// "main at app.c:12" or "grid", for a label.
std::string allocation_label(const Allocation& allocation);

/// The finding for faults of one kind, without its gain. It describes the first, and counts the others.
Finding data_finding(std::span<const DataFault> faults, const Replay& replay, const RemedyLaunch& launch);

}  // namespace numawise
