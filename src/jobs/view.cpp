#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "jobs/job.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

std::optional<double> waiting_of(const Job& job) {
  return job.load ? std::optional(job.load->waiting) : std::nullopt;
}

/// "0:1.2GiB 1:30MiB", without the nodes that have under 1%.
std::string memory_by_node(const Job& job) {
  if (!job.memory_bytes) return "n/a";
  std::vector<std::string> parts;
  for (const auto& [node, bytes] : *job.memory_bytes) {
    if (bytes > job.total_memory_bytes() / 100) parts.push_back(text("{}:{}", node, short_size_text(bytes)));
  }
  return parts.empty() ? "0" : join(parts, " ");
}

/// Each figure that any job has, as its group's position and its own.
std::map<std::pair<std::size_t, std::size_t>, std::string> metric_columns(const std::vector<Job>& jobs) {
  std::map<std::pair<std::size_t, std::size_t>, std::string> titles;
  for (const Job& job : jobs) {
    for (std::size_t group = 0; group < job.groups.size(); ++group) {
      for (std::size_t i = 0; i < job.groups[group].metrics.size(); ++i)
        titles.try_emplace({group, i}, job.groups[group].metrics[i].name);
    }
  }
  return titles;
}

const JobMetric* metric_at(const Job& job, std::pair<std::size_t, std::size_t> place) {
  const auto [group, metric] = place;
  const bool has_it = group < job.groups.size() && metric < job.groups[group].metrics.size();
  return has_it ? &job.groups[group].metrics[metric] : nullptr;
}

Lines table_for_people(const std::vector<Job>& jobs) {
  Table table{{"Jobs"}, {"Job", "User", "CPUs", "Held", "Used", "Waiting", "Memory by node", "Remote"}};
  const auto metrics = metric_columns(jobs);
  for (const auto& column : metrics) table.columns.push_back(column.second);
  table.columns.emplace_back("Findings");
  for (const Job& job : jobs) {
    std::vector<Cell> row{
        cut_in_middle(job.id, 24),     job.user.empty() ? "n/a" : job.user,  job.cpus.to_ranges(),
        Cell::number(job.held_cpus()), Cell::fixed(job.used_cpus.value, 1),  Cell::fixed(waiting_of(job), 1),
        memory_by_node(job),           Cell::percent(job.remote_share.value)};
    for (const auto& column : metrics) {
      const JobMetric* metric = metric_at(job, column.first);
      Cell& cell = row.emplace_back(Cell::number(metric != nullptr ? metric->total.value : std::nullopt));
      if (metric == nullptr || !metric->shared_total) continue;
      cell.shown = text("{} ({})", Cell::number(metric->shared_total).shown,
                        metric->is_socket_wide ? "shared socket" : "shared CPUs");
    }
    row.emplace_back(job.findings.empty() ? "none" : job.finding_kinds());
    table.rows.push_back(std::move(row));
  }
  return narrow_table(table, table.rows.size(), SIZE_MAX / 2);
}

Table table_for_programs(const JobInterval& interval) {
  Table table{{"Jobs"},
              {"Time", "Job", "User", "CPUs", "Held CPUs", "Used CPUs", "Waiting threads", "Memory [B]",
               "Remote share"},
              {},
              Table::Style::csv_only};
  IdSet nodes;
  for (const Job& job : interval.jobs) {
    for (const auto& entry : job.memory_bytes.value_or(std::map<int, std::uint64_t>()))
      nodes.insert(entry.first);
  }
  for (const int node : nodes) table.columns.push_back(text("Memory on node {} [B]", node));
  const auto metrics = metric_columns(interval.jobs);
  for (const auto& column : metrics) table.columns.push_back(column.second);
  table.columns.emplace_back("Findings");
  for (const Job& job : interval.jobs) {
    const auto& memory = job.memory_bytes;
    std::vector<Cell> row{interval.time,
                          job.id,
                          job.user.empty() ? "n/a" : job.user,
                          job.cpus.to_list(),
                          Cell::number(job.held_cpus()),
                          Cell::number(job.used_cpus.value),
                          Cell::number(waiting_of(job)),
                          memory ? std::optional(job.total_memory_bytes()) : std::nullopt,
                          Cell::number(job.remote_share.value)};
    for (const int node : nodes)
      row.emplace_back(memory && memory->contains(node) ? std::optional(memory->at(node)) : std::nullopt);
    for (const auto& column : metrics) {
      const JobMetric* metric = metric_at(job, column.first);
      row.push_back(Cell::number(metric != nullptr ? metric->total.value : std::nullopt));
    }
    row.emplace_back(job.finding_kinds());
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::set<std::string> reasons_for_gaps(const std::vector<Job>& jobs) {
  std::set<std::string> reasons;
  for (const Job& job : jobs) {
    reasons.insert({job.used_cpus.reason, job.why_no_load, job.remote_share.reason});
    for (const JobGroup& group : job.groups) {
      for (const JobMetric& metric : group.metrics)
        reasons.insert(metric.shared_total ? "" : metric.total.reason);
    }
  }
  reasons.erase("");
  return reasons;
}

}  // namespace

std::vector<Block> job_blocks(const JobInterval& interval) {
  std::vector<Block> blocks{Lines{{text("{} at {}, over {} s", count_of(interval.jobs.size(), "job"),
                                        printable(interval.time), brief(interval.seconds))}},
                            table_for_programs(interval)};
  if (interval.jobs.empty()) return blocks;
  blocks.emplace_back(table_for_people(interval.jobs));
  for (const std::string& reason : reasons_for_gaps(interval.jobs))
    blocks.emplace_back(wrapped_lines(reason, "n/a: ", "     "));
  for (const Job& job : interval.jobs) {
    for (const JobFinding& finding : job.findings) {
      const std::string title = text("Job {}: {}", job.id, to_value(finding.kind).shown());
      blocks.insert(blocks.end(), {Lines{{""}}, Advice{title, finding.text, finding.remedy}});
    }
  }
  return blocks;
}

Report saved_jobs_report(const Value& document) {
  auto intervals = from_value<std::vector<JobInterval>>(document["timeline"]);
  if (intervals.empty()) intervals.push_back(from_value<JobInterval>(document));
  Report report{.title = "Jobs"};
  for (const JobInterval& interval : intervals) {
    std::ranges::move(job_blocks(interval), std::back_inserter(report.blocks));
    report.blocks.emplace_back(Lines{{""}});
  }
  const std::vector<Job>& jobs = intervals.back().jobs;
  report.summary = text("At the end there {} {}, and {} had a finding.", jobs.size() == 1 ? "was" : "were",
                        count_of(jobs.size(), "job"),
                        std::ranges::count_if(jobs, [](const Job& job) { return !job.findings.empty(); }));
  return report;
}

}  // namespace numawise
