#pragma once

#include "affinity/audit.hpp"
#include "affinity/child.hpp"
#include "affinity/ledger_file.hpp"

namespace numawise {

/// Any running process, watched for a quarter of a second to see which threads are busy.
Audit audit_running(pid_t process);

struct AuditedRun {
  Audit audit;
  ChildEnd end;
};

/// Starts the child, whose pinning must name the ledger, and watches it and its descendants to the end.
AuditedRun audit_command(Child& child, const PinRequest& request, ObserversLedger& ledger);

}  // namespace numawise
