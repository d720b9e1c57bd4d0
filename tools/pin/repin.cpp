#include "affinity/repin.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "common/output.hpp"
#include "memory/census.hpp"
#include "memory/migration.hpp"
#include "pin/audit_report.hpp"
#include "pin/commands.hpp"

namespace numawise {
namespace {

void move_pages(pid_t process, const std::vector<MovedThread>& threads, const Topology& topology,
                const NodeSet& targets, bool interleaves) {
  std::map<int, int> thread_moves;
  for (const MovedThread& thread : threads) {
    for (const int from : topology.nodes_of({thread.before.last_cpu}))
      thread_moves.try_emplace(from, topology.cpu(thread.cpu).numa);
  }
  migrate_process(process, plan_migration(topology, targets, thread_moves));
  if (interleaves && targets.size() > 1) interleave_process(process, targets);
}

void warn_of_stragglers(const Tool& tool, const PageCensus& census, const NodeSet& targets) {
  std::uint64_t outside = 0;
  for (const auto& [node, pages] : census.pages) outside += targets.contains(node) ? 0 : pages;
  // Every process shares a few pages.
  if (outside < std::max<std::uint64_t>(256, total_pages(census.pages) / 20)) return;
  tool.warn(text("{} pages stayed outside node {}: they are shared with another process, or do not fit",
                 outside, targets.to_list()));
}

}  // namespace

int repin(const Tool& tool, const PinOptions& options) {
  const Output output(tool);
  const pid_t process = parse_process_id(*options.repin_pid);
  ChosenCpus chosen = choose_cpus(tool, options);
  const std::optional<Placement> placement =
      requested_placement(options.memory, chosen.topology, chosen.cpus);
  const std::vector<MovedThread> threads = repin_process(process, chosen.cpus);

  // Pages follow the threads, which may be fewer than the entries.
  chosen.cpus.resize(std::clamp<std::size_t>(threads.size(), 1, chosen.cpus.size()));
  const NodeSet targets = memory_nodes(placement, chosen.topology, chosen.cpus);
  move_pages(process, threads, chosen.topology, targets,
             placement && placement->policy == Placement::Policy::interleave);
  if (placement && !placement->nodes.empty()) {
    tool.note(
        "the pages that exist were moved; Linux cannot set another process's policy, so its new pages, "
        "and NUMA balancing if that is on, will not follow it");
  }

  Audit audit{.pages = count_process_pages(process)};
  for (const auto& [before, cpu] : threads) {
    audit.threads.push_back(
        {.pid = process,
         .tid = before.tid,
         .name = before.name,
         .role = before.tid == process ? AuditedThread::Role::main : AuditedThread::Role::unknown,
         .intended = CpuSet{cpu},
         .actual = thread_affinity(before.tid),
         .cpu_seconds = before.cpu_seconds});
  }
  warn_of_stragglers(tool, audit.pages, targets);
  output.write(audit_report(audit, std::nullopt, chosen.topology));
  return 0;
}

}  // namespace numawise
