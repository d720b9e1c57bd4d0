#include <sys/wait.h>

#include "affinity/neighbours.hpp"
#include "affinity/observe.hpp"
#include "affinity/obstacle.hpp"
#include "affinity/processes.hpp"
#include "base/format.hpp"
#include "common/output.hpp"
#include "common/status_reason.hpp"
#include "pin/audit_report.hpp"
#include "pin/commands.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

/// Returns the status that the findings call for.
int write_verdict(const Tool& tool, const Output& output, const Audit& audit, const Topology& topology,
                  bool is_strict, const std::optional<RankIdentity>& rank = {},
                  const std::vector<Finding>& across_ranks = {}) {
  std::vector<Finding> findings = judge(audit, topology);
  findings.insert(findings.end(), across_ranks.begin(), across_ranks.end());
  Report report = audit_report(audit, findings, topology);
  if (rank) {
    report.data.emplace_back("rank", to_value(*rank));
    report.blocks.insert(report.blocks.begin(),
                         Fields{"Rank",
                                {{"Rank", text("{} (local rank {} on {})", Cell(rank->rank).shown,
                                               rank->local_rank, host_name())}}});
  }
  output.write(report);
  if (!is_strict || findings.empty()) return 0;
  std::vector<std::string> reasons;
  for (const Finding& finding : findings) reasons.push_back(text("{}: {}", finding.kind, finding.text));
  return status_because(tool, status_finding, reasons);
}

}  // namespace

int run_verified(const Tool& tool, const PinOptions& options) {
  const Output output(tool);
  const std::optional<RankPlace> place = take_rank_place(options.ranks, tool);
  const ChosenCpus chosen = place ? place->chosen() : choose_cpus(tool, options);
  const Neighbours neighbours(options.ranks, place, chosen.cpus, tool);
  Channel channel({SECTION_THREADS});
  PinRequest request = options.pinning;
  request.cpus = chosen.cpus;
  request.thread_file = channel.path();
  const PinPlan plan = plan_pinning_for(tool.command().front(), request, tool);
  prepare_memory(options.memory, chosen.topology, chosen.cpus, tool);
  Child child(tool.command(), plan);
  AuditedRun run = audit_command(child, request, channel);
  run.audit.was_swept = options.memory.sweep;
  run.audit.is_rank = place || (neighbours.identity() && neighbours.identity()->local_size > 1U);
  run.audit.launcher_remedy = unbinding_advice(options.ranks, chosen.topology);
  const bool is_strict = options.strict && run.end.wait_status == 0;
  const int verdict =
      write_verdict(tool, output, run.audit, chosen.topology, is_strict, neighbours.identity(),
                    neighbours.shared_cores(run.audit, chosen.topology, run.end.wait_status == 0));
  return run.end.wait_status == 0 ? verdict : mirror_exit(run.end.wait_status);
}

int show_status(const Tool& tool, const PinOptions& options) {
  const Output output(tool);
  const Audit audit = audit_running(parse_process_id(*options.status_pid));
  return write_verdict(tool, output, audit, load_topology({}), options.strict);
}

}  // namespace numawise
