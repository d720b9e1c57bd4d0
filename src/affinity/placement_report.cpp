#include "affinity/placement_report.hpp"

#include <algorithm>

#include "affinity/remedies.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

Cell list_cell(const std::optional<CpuSet>& cpus) { return cpus ? cpus->to_list() : "n/a"; }

/// All but the little commands of a script: processes after the first with one thread and next to no CPU
/// time.
std::vector<ObservedThread> worth_showing(const std::vector<ObservedThread>& threads) {
  std::map<pid_t, int> threads_in;
  for (const ObservedThread& thread : threads) ++threads_in[thread.pid];
  std::vector<ObservedThread> shown;
  std::ranges::copy_if(threads, std::back_inserter(shown), [&](const ObservedThread& thread) {
    return shown.empty() || threads_in[thread.pid] > 1 || is_busy(thread.cpu_seconds, 0) ||
           thread.is_overridden;
  });
  return shown;
}

Table thread_table(const std::vector<ObservedThread>& threads, const Topology& topology) {
  Table table{{"Threads"},
              {"Process", "Thread", "Role", "Intended", "Actual", "Node", "CPU time [s]", "Name"}};
  for (const ObservedThread& thread : threads) {
    const auto nodes = thread.actual ? std::optional(topology.nodes_of(*thread.actual)) : std::nullopt;
    const bool is_named_by_library = is_of_compute_library(thread) ||
                                     (thread.role == ObservedThread::Role::helper && !thread.library.empty());
    table.rows.push_back({thread.pid, thread.tid, to_value(thread.role).shown(), list_cell(thread.intended),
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

Cell migrated_pages_cell(const Reading& migrated) {
  if (!migrated.value) return text("n/a ({})", migrated.reason);
  const auto pages = static_cast<std::uint64_t>(*migrated.value);
  return text("{} ({}), by automatic NUMA balancing", pages,
              Cell::memory_size(pages * page_size_bytes()).shown);
}

Fields remarks(const ObservedPlacement& observed, std::size_t shown) {
  Fields fields{"Notes"};
  if (std::ranges::any_of(observed.threads, [](const ObservedThread& thread) { return !thread.intended; })) {
    fields.rows.emplace_back("n/a for Intended",
                             observed.is_watch_only
                                 ? "the program was only watched"
                                 : "pin did not place these threads, or they are another user's");
  }
  if (std::ranges::any_of(observed.threads, [](const ObservedThread& thread) { return !thread.actual; })) {
    fields.rows.emplace_back("n/a for Actual", "these threads ended before their masks could be read");
  }
  if (observed.unrecorded_threads > 0) {
    fields.rows.emplace_back(
        "Left out", count_of(observed.unrecorded_threads, "thread") + " came after the record was full");
  }
  if (shown < observed.threads.size())
    fields.rows.emplace_back("Not shown",
                             count_of(observed.threads.size() - shown, "brief command") + "; --json has all");
  return fields;
}

}  // namespace

Report placement_report(const PlacementResult& result) {
  Report report{"placement", to_value(result).members()};
  if (const auto& rank = result.rank) {
    report.blocks.emplace_back(Fields{"Rank",
                                      {{"Rank", text("{} (local rank {} on {})", Cell(rank->rank).shown,
                                                     rank->local_rank, result.machine.host)}}});
  }
  Fields devices{"Devices"};
  if (!result.devices.gpus.empty()) devices.rows.emplace_back("GPUs", join(result.devices.gpus, ","));
  if (result.devices.nic) devices.rows.emplace_back("Network card", result.devices.nic);
  if (!devices.rows.empty()) report.blocks.emplace_back(std::move(devices));
  const std::vector<ObservedThread> shown = worth_showing(result.observed.threads);
  report.blocks.insert(report.blocks.end(),
                       {thread_table(shown, result.topology), pages_block(result.observed.pages)});
  Fields notes = remarks(result.observed, shown.size());
  if (const Reading& migrated = result.observed.migrated_pages; result.topology.nodes.size() > 1)
    notes.rows.emplace_back("Migrated pages", migrated_pages_cell(migrated));
  if (const auto& findings = result.findings) {
    notes.rows.emplace_back("Findings", findings->empty() ? Cell("none") : Cell(findings->size()));
    for (const PlacementFinding& finding : *findings)
      notes.rows.emplace_back("  " + to_value(finding.kind).shown(), finding.text);
  }
  if (!notes.rows.empty()) report.blocks.emplace_back(std::move(notes));
  return report;
}

std::vector<std::string> finding_lines(const PlacementResult& result) {
  std::vector<std::string> lines;
  for (const PlacementFinding& finding : *result.findings)
    lines.push_back(text("{}: {}", to_value(finding.kind).shown(), finding.text));
  return lines;
}

}  // namespace numawise
