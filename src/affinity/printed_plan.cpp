#include "affinity/printed_plan.hpp"

#include <algorithm>

#include "affinity/plan_export.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/json_mapping.hpp"
#include "report/text_layout.hpp"
#include "topology/machine_drawing.hpp"

namespace numawise {
namespace {

struct PlannedRank {
  std::size_t local_rank = 0;
  CpuList cpus;
  NodeSet nodes;
  std::optional<std::string> placement;
  RankDevices devices;

  static void map_json(auto& json, auto& self) {
    json("local_rank", self.local_rank);
    json("cpus", self.cpus);
    json("numa_nodes", self.nodes);
    json("placement", self.placement);
    json("environment", self.devices.variables);
    RankDevices::map_json(json, self.devices);
  }
};

std::optional<std::string> placement_name(const MemoryRequest& memory, const Topology& topology,
                                          const CpuList& cpus) {
  const std::optional<Placement> placement = requested_placement(memory, topology, cpus);
  return placement ? std::optional(placement->name()) : std::nullopt;
}

Fields summarize_pinning(const ChosenCpus& chosen, const std::string& list) {
  const Topology& topology = chosen.topology;
  const CpuSet cpus(chosen.cpus);
  const IdSet cores = topology.cores_of(cpus);
  IdSet sockets;
  for (const int cpu : cpus) sockets.insert(topology.cpu(cpu).socket);
  std::string spread = count_of(cores.size(), "core");
  if (cpus.size() > cores.size()) spread += ", some shared by SMT siblings";
  if (chosen.cpus.size() > cpus.size()) spread += "; some threads take turns on one CPU";
  return {"Plan",
          {{"CPUs", list},
           {"Threads", text("{} on {}", chosen.cpus.size(), spread)},
           {"Sockets", text("{} (of {})", sockets.to_list(), topology.cpus_by(&Cpu::socket).size())},
           {"NUMA nodes", text("{} (of {})", topology.nodes_of(cpus).to_list(), topology.nodes.size())}}};
}

/// The exported lines take the place of the report's first block.
void apply_export(const PlanStyle& style, const NodePlan& plan, Report& report, const Messages& messages) {
  if (!style.export_format) return;
  const std::vector<std::string> lines = export_plan(*style.export_format, plan, messages);
  report.data.emplace_back("export", join(lines, "\n"));
  report.blocks.front() = Lines{lines};
}

Lines rank_overview(const std::vector<PlannedRank>& ranks, const Topology& topology, std::size_t width) {
  const RankDevices& first = ranks.front().devices;
  Table table{{"Ranks"}, {"Rank", "Cores", "CPUs", "NUMA node"}};
  if (!first.gpus.empty()) table.columns.emplace_back("GPU");
  if (first.nic) table.columns.emplace_back("Network card");
  for (const PlannedRank& rank : ranks) {
    const CpuSet cpus(rank.cpus);
    std::vector<Cell> row{rank.local_rank, topology.cores_of(cpus).size(), cpus.to_ranges(),
                          rank.nodes.to_ranges()};
    if (!first.gpus.empty()) row.emplace_back(join(rank.devices.gpus, ","));
    if (first.nic) row.emplace_back(rank.devices.nic);
    table.rows.push_back(std::move(row));
  }
  return narrow_table(table, table.rows.size(), width);
}

}  // namespace

Report plan_report(const ChosenCpus& chosen, const MemoryRequest& memory, const PlanStyle& style,
                   const Messages& messages) {
  const std::optional<std::string> placement = placement_name(memory, chosen.topology, chosen.cpus);
  const std::string list = join(chosen.cpus, style.delimiter);
  Table table{.names = {"CPUs"}, .columns = {"Thread", "CPU"}, .style = Table::Style::csv_only};
  for (const int cpu : chosen.cpus) table.rows.push_back({table.rows.size(), cpu});
  Report report{"pin_plan", {{"cpus", chosen.cpus}, {"placement", placement}}, {Lines{{list}}, table}};
  apply_export(style, {chosen.topology, {chosen.cpus}, {RankDevices()}}, report, messages);
  if (style.explains) {
    Fields summary = summarize_pinning(chosen, list);
    if (placement) summary.rows.emplace_back("Memory", *placement);
    report.blocks = {summary, Lines{{""}}, draw_pinning(chosen.topology, chosen.cpus), table};
  }
  return report;
}

Report plan_report(const NodePlan& plan, const MemoryRequest& memory, const PlanStyle& style,
                   const Messages& messages) {
  std::vector<PlannedRank> ranks;
  std::vector<DrawnRank> drawn;
  Lines lines;
  Table table{.names = {"Ranks"}, .columns = {"Local rank", "CPUs", "GPU"}, .style = Table::Style::csv_only};
  if (plan.devices.front().nic) table.columns.emplace_back("Network card");
  for (const CpuList& cpus : plan.lists) {
    const std::size_t rank = ranks.size();
    const RankDevices& devices = plan.devices[rank];
    ranks.push_back({rank, cpus, plan.topology.nodes_of(CpuSet(cpus)),
                     placement_name(memory, plan.topology, cpus), devices});
    drawn.push_back({CpuSet(cpus), devices.label_lines(rank)});
    lines.lines.push_back(join(cpus, style.delimiter) + device_words(devices));
    table.rows.push_back({rank, join(cpus, " "), std::string(trim(device_words(devices)))});
    if (devices.nic) table.rows.back().emplace_back(devices.nic);
  }
  Report report{"rank_plan", {{"ranks", to_value(ranks)}}, {lines, table}};
  if (style.terminal_width || style.explains)
    report.blocks.front() =
        rank_overview(ranks, plan.topology, style.terminal_width.value_or(screen_columns));
  if (style.explains)
    report.blocks.insert(report.blocks.end(), {Lines{{""}}, draw_ranks(plan.topology, drawn)});
  apply_export(style, plan, report, messages);
  return report;
}

}  // namespace numawise
