#include <sys/wait.h>

#include "affinity/processes.hpp"
#include "audit/observe.hpp"
#include "common/output.hpp"
#include "common/pinning.hpp"
#include "pin/audit_report.hpp"
#include "pin/commands.hpp"
#include "pin/memory_options.hpp"

namespace numawise {
namespace {

/// Returns the status that the findings call for.
int write_verdict(const Tool& tool, const Output& output, const Audit& audit, const Topology& topology) {
  const std::vector<Finding> findings = judge(audit, topology);
  output.write(audit_report(audit, findings, topology));
  return tool.arguments().has("strict") && !findings.empty() ? status_finding : 0;
}

}  // namespace

int run_verified(const Tool& tool) {
  const Output output(tool);
  const ChosenCpus chosen = choose_cpus(tool, tool.arguments().value("cpus"));
  std::optional<ObserversLedger> ledger(std::in_place);
  PinRequest request = pin_request(tool, chosen.cpus);
  request.ledger_path = ledger->path();
  const PinPlan plan = pin_plan(tool, request);
  prepare_memory(tool, chosen);
  Child child(tool.arguments().command, plan);
  const AuditedRun run = audit_command(child, request, *ledger);
  ledger.reset();  // Processes that the command left behind must not wait for us.
  const int verdict = write_verdict(tool, output, run.audit, chosen.topology);
  return run.end.wait_status == 0 ? verdict : mirror_exit(run.end.wait_status);
}

int show_status(const Tool& tool, const std::string& process_id) {
  const Output output(tool);
  const Audit audit = audit_running(parse_process_id(process_id));
  return write_verdict(tool, output, audit, load_topology({}));
}

}  // namespace numawise
