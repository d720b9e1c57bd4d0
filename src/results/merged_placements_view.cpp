#include <algorithm>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "report/json_members.hpp"
#include "report/text_layout.hpp"
#include "results/merged_placements.hpp"
#include "topology/machine_drawing.hpp"

namespace numawise {
namespace {

using EqualHosts = MergedPlacements::EqualHosts;

constexpr std::size_t most_drawn_groups = 4;
constexpr std::size_t most_listed_groups = 20;

std::string cut_list(const std::string& list) {
  constexpr std::size_t longest = 60;
  const std::size_t comma = list.size() > longest ? list.rfind(',', longest) : std::string::npos;
  return comma == std::string::npos ? list : text("{} and others", list.substr(0, comma));
}

/// "n01-n16,n20" for hosts that are numbered in a row.
std::string host_ranges(const std::vector<std::string>& hosts) {
  const auto follows = [](const std::string& before, const std::string& host) {
    const auto parts = [](std::string_view name) {
      const std::size_t digits = name.find_last_not_of("0123456789") + 1;
      return std::pair(name.substr(0, digits), to_unsigned(name.substr(digits)));
    };
    const auto [stem, number] = parts(before);
    return number && parts(host) == std::pair(stem, std::optional(*number + 1));
  };
  std::vector<std::string> runs;
  for (std::size_t first = 0, end = 0; first < hosts.size(); first = end) {
    for (end = first + 1; end < hosts.size() && follows(hosts[end - 1], hosts[end]);) ++end;
    runs.push_back(end - first == 1 ? hosts[first] : text("{}-{}", hosts[first], hosts[end - 1]));
  }
  return cut_list(join(runs, ","));
}

std::string ranks_in_words(const std::vector<int>& ranks) {
  return text("rank{} {}", ranks.size() == 1 ? "" : "s", cut_list(IdSet(ranks).to_ranges()));
}

std::uint64_t whole_bytes(double bytes) { return static_cast<std::uint64_t>(std::llround(bytes)); }

/// The fullest nodes.
std::string pages_in_words(const MergedPlacements::Rank& rank) {
  if (!rank.memory_bytes) return "n/a";
  double total = 0;
  for (const auto& entry : *rank.memory_bytes) total += entry.second;
  std::vector<std::string> parts;
  for (const auto& [node, bytes] : *rank.memory_bytes) {
    if (total > 0 && bytes >= total / 20) parts.push_back(text("{:.0f}% on {}", 100 * bytes / total, node));
  }
  return parts.empty() ? short_size_text(whole_bytes(total))
                       : text("{}: {}", short_size_text(whole_bytes(total)), join(parts, ", "));
}

Table rank_table(const EqualHosts& group, const std::optional<Topology>& topology) {
  const auto has_any = [&](auto test) { return std::ranges::any_of(group.ranks, test); };
  const bool has_gpus = has_any([](const auto& rank) { return !rank.devices.gpus.empty(); });
  const bool has_nics = has_any([](const auto& rank) { return rank.devices.nic.has_value(); });
  Table table{{"Ranks", host_ranges(group.hosts)},
              {"Local rank", "Threads", "CPUs", "NUMA node", "Pages by node"}};
  // Findings name the ranks of the job.
  const bool has_job_ranks = group.hosts.size() == 1 && has_any([](const auto& rank) {
                               return std::cmp_not_equal(rank.job_rank, rank.local_rank);
                             });
  if (has_job_ranks) table.columns.insert(table.columns.begin() + 1, "Rank");
  if (has_gpus) table.columns.emplace_back("GPU");
  if (has_nics) table.columns.emplace_back("Network card");
  table.columns.emplace_back("Findings");
  for (const MergedPlacements::Rank& rank : group.ranks) {
    std::vector<Cell> row{rank.local_rank, rank.threads, rank.cpus.to_ranges(),
                          topology ? topology->nodes_of(rank.cpus).to_ranges() : "n/a", pages_in_words(rank)};
    if (has_job_ranks) row.insert(row.begin() + 1, rank.job_rank);
    if (has_gpus) row.emplace_back(join(rank.devices.gpus, ","));
    if (has_nics) row.emplace_back(rank.devices.nic);
    row.emplace_back(rank.findings.empty() ? "none" : join(rank.findings, ", "));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Drawing drawing_of(const EqualHosts& group, Topology topology) {
  std::vector<DrawnRank> ranks;
  std::map<int, std::uint64_t> bytes_by_node;
  for (const MergedPlacements::Rank& rank : group.ranks) {
    ranks.push_back({rank.cpus, rank.devices.label_lines(rank.local_rank)});
    if (!rank.findings.empty()) ranks.back().lines.front() += '!';
    for (std::string& line : ranks.back().lines) line = cut_in_middle(line, 12);
    for (const auto& [node, bytes] : rank.memory_bytes.value_or(std::map<int, double>()))
      bytes_by_node[node] += whole_bytes(bytes);
  }
  for (const auto& entry : bytes_by_node) {
    if (topology.node(entry.first) == nullptr) topology.nodes.push_back({entry.first});
  }
  Drawing drawing = draw_ranks(topology, ranks, bytes_by_node);
  drawing.title = printable(host_ranges(group.hosts));
  if (std::ranges::any_of(ranks, [](const DrawnRank& rank) { return rank.lines.front().ends_with('!'); }))
    drawing.legend.emplace_back("!: the rank has a finding");
  return drawing;
}

void add_group(Report& report, const EqualHosts& group, bool is_drawn) {
  const std::size_t hosts = group.hosts.size();
  report.blocks.emplace_back(Heading{
      hosts == 1 ? group.hosts.front() : text("{} equal hosts: {}", hosts, host_ranges(group.hosts))});
  report.blocks.emplace_back(
      Paragraph{text("{} {}.{}", hosts == 1 ? "It has" : "They have", ranks_in_words(group.job_ranks),
                     hosts == 1 ? "" : " Sizes are those of an average host.")});
  const std::optional<Topology> topology = topology_of(group.cores);
  report.blocks.insert(report.blocks.end(), {rank_table(group, topology), Lines{{""}}});
  if (!is_drawn) return;
  if (topology) {
    report.blocks.insert(report.blocks.end(), {drawing_of(group, *topology), Lines{{""}}});
  } else {
    report.blocks.emplace_back(Paragraph{"The files do not list the cores, so there is no drawing."});
  }
}

}  // namespace

Report placements_report(const MergedPlacements& job) {
  std::size_t hosts = 0;
  for (const EqualHosts& group : job.groups) hosts += group.hosts.size();
  Report report{"job_placement", json_members(job)};
  report.title = "Placement of a job";
  report.summary = text("The {} {} on {}, and {}.", job.missing_ranks.empty() ? "job has" : "files have",
                        count_of(job.ranks, "rank"), count_of(hosts, "host"),
                        job.findings.empty() ? "no finding" : count_of(job.findings.size(), "finding"));
  if (!job.missing_ranks.empty())
    report.summary += text(" There is no file for {}.", ranks_in_words(job.missing_ranks.ids()));
  Table findings{{"Findings"}, {"Kind", "Ranks", "Hosts", "Text"}, {}, Table::Style::csv_only};
  for (const MergedPlacements::Finding& finding : job.findings) {
    findings.rows.push_back(
        {finding.kind, IdSet(finding.ranks).to_list(), join(finding.hosts, " "), finding.text});
    report.blocks.emplace_back(Advice{text("{}. {} in {} on {}", findings.rows.size(), finding.kind,
                                           ranks_in_words(finding.ranks), host_ranges(finding.hosts)),
                                      text("Rank {}: {}", finding.ranks.front(), finding.text)});
    report.blocks.emplace_back(Lines{{""}});
  }
  if (!findings.rows.empty()) report.blocks.emplace_back(std::move(findings));
  for (std::size_t i = 0; i < std::min(job.groups.size(), most_listed_groups); ++i)
    add_group(report, job.groups[i], i < most_drawn_groups);
  if (job.groups.size() > most_listed_groups) {
    report.blocks.emplace_back(
        Paragraph{text("The other hosts are placed in {} further ways; --json has them all.",
                       job.groups.size() - most_listed_groups)});
  }
  return report;
}

}  // namespace numawise
