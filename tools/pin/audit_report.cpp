#include "pin/audit_report.hpp"

#include <algorithm>

#include "affinity/library_names.hpp"
#include "affinity/processes.hpp"
#include "affinity/remedies.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

Value thread_value(const AuditedThread& thread) {
  return Value::Object{{"tid", thread.tid},
                       {"pid", thread.pid},
                       {"name", text_or_null(thread.name)},
                       {"role", role_name(thread.role)},
                       {"library", text_or_null(thread.library)},
                       {"intended_cpus", thread.intended},
                       {"actual_cpus", thread.actual},
                       {"cpu_seconds", thread.cpu_seconds}};
}

Cell list_cell(const std::optional<CpuSet>& cpus) { return cpus ? cpus->to_list() : "n/a"; }

/// All but the little commands of a script: processes after the first with one thread and next to no CPU
/// time.
std::vector<AuditedThread> worth_showing(const std::vector<AuditedThread>& threads) {
  std::map<pid_t, int> threads_in;
  for (const AuditedThread& thread : threads) ++threads_in[thread.pid];
  std::vector<AuditedThread> shown;
  std::ranges::copy_if(threads, std::back_inserter(shown), [&](const AuditedThread& thread) {
    return shown.empty() || threads_in[thread.pid] > 1 || is_busy(thread.cpu_seconds, 0) ||
           thread.is_overridden;
  });
  return shown;
}

Table thread_table(const std::vector<AuditedThread>& threads, const Topology& topology) {
  Table table{{"Threads"},
              {"Process", "Thread", "Role", "Intended", "Actual", "Node", "CPU time [s]", "Name"}};
  for (const AuditedThread& thread : threads) {
    const auto nodes = thread.actual ? std::optional(topology.nodes_of(*thread.actual)) : std::nullopt;
    const bool is_named_by_library = is_of_compute_library(thread) ||
                                     (thread.role == AuditedThread::Role::helper && !thread.library.empty());
    table.rows.push_back({thread.pid, thread.tid, role_name(thread.role), list_cell(thread.intended),
                          list_cell(thread.actual), list_cell(nodes), Cell::fixed(thread.cpu_seconds, 3),
                          is_named_by_library ? library_stem(thread.library) : thread.name});
  }
  return table;
}

Block pages_block(const PageCensus& census) {
  if (census.pages.empty()) return Fields{"Pages", {{"Pages", describe(census)}}};
  Table table{{"Pages"}, {"Node", "Pages", "Size", "Share"}};
  for (const auto& [node, pages] : census.pages) {
    table.rows.push_back(
        {node, pages, Cell::memory_size(pages * page_size_bytes()),
         Cell::percent(static_cast<double>(pages) / static_cast<double>(total_pages(census.pages)))});
  }
  return table;
}

Fields remarks(const Audit& audit) {
  Fields fields{"Notes"};
  if (std::ranges::any_of(audit.threads, [](const AuditedThread& thread) { return !thread.intended; })) {
    fields.rows.emplace_back("n/a for Intended",
                             "pin did not place these threads, or they are another user's");
  }
  if (std::ranges::any_of(audit.threads, [](const AuditedThread& thread) { return !thread.actual; })) {
    fields.rows.emplace_back("n/a for Actual", "these threads ended before their masks could be read");
  }
  if (audit.unrecorded_threads > 0) {
    fields.rows.emplace_back(
        "Left out", count_of(audit.unrecorded_threads, "thread") + " came after the record was full");
  }
  return fields;
}

}  // namespace

Report audit_report(const Audit& audit, const std::optional<std::vector<Finding>>& findings,
                    const Topology& topology) {
  Value::Array threads;
  for (const AuditedThread& thread : audit.threads) threads.push_back(thread_value(thread));
  const std::vector<AuditedThread> shown = worth_showing(audit.threads);
  Fields verdict = remarks(audit);
  if (shown.size() < audit.threads.size()) {
    verdict.rows.emplace_back(
        "Not shown", count_of(audit.threads.size() - shown.size(), "brief command") + "; --json has all");
  }
  Value::Array found;
  if (findings) {
    verdict.rows.emplace_back("Findings", findings->empty() ? Cell("none") : Cell(findings->size()));
    for (const Finding& finding : *findings) {
      found.emplace_back(Value::Object{{"kind", finding.kind}, {"text", finding.text}});
      verdict.rows.emplace_back("  " + finding.kind, finding.text);
    }
  }
  Report report{"placement",
                {{"machine", machine_value(topology)},
                 {"threads", threads},
                 {"unrecorded_threads", audit.unrecorded_threads},
                 {"pages", audit.pages.reason.empty() ? Value(audit.pages.pages) : Value()},
                 {"page_size_bytes", page_size_bytes()},
                 {"reason", text_or_null(audit.pages.reason)},
                 {"findings", findings ? Value(found) : Value()}},
                {thread_table(shown, topology), pages_block(audit.pages)}};
  if (!verdict.rows.empty()) report.blocks.emplace_back(std::move(verdict));
  return report;
}

}  // namespace numawise
