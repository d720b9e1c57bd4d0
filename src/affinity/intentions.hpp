#pragma once

#include "affinity/audit.hpp"
#include "affinity/ledger_file.hpp"
#include "affinity/pin_plan.hpp"

namespace numawise {

/// Completes what was watched with what pinning meant: roles, intended CPUs, and the threads that came and
/// went between two looks. `request` is null for a process that pin did not start.
void add_intentions(Audit& audit, const std::optional<PinRequest>& request, const LedgerContents& ledger);

/// What pin asked for when it started a running process, from that process's environment.
std::optional<PinRequest> read_pin_request(pid_t process);

}  // namespace numawise
