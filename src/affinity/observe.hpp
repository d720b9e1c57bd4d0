#pragma once

#include "affinity/audit.hpp"
#include "affinity/channel.hpp"
#include "affinity/child.hpp"

namespace numawise {

/// Any running process, watched for a quarter of a second to see which threads are busy.
Audit audit_running(pid_t process);

struct AuditedRun {
  Audit audit;
  ChildEnd end;
};

/// Starts the child, and watches it and its descendants to the end. The channel needs SECTION_THREADS, and
/// the child's pinning must name it as its thread_file.
AuditedRun audit_command(Child& child, const PinRequest& request, Channel& channel);

}  // namespace numawise
