#include "affinity/printed_plan.hpp"

#include <algorithm>
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/json_mapping.hpp"
#include "topology/machine_drawing.hpp"

namespace numawise {
namespace {

std::string slurm_mask(const CpuSet& cpus) {
  std::string digits;
  for (int first = cpus.ids().back() / 4 * 4; first >= 0; first -= 4) {
    unsigned digit = 0;
    for (int bit = 3; bit >= 0; --bit) digit = digit * 2 + (cpus.contains(first + bit) ? 1 : 0);
    digits += text("{:x}", digit);
  }
  return "0x" + digits;
}

std::string rankfile_line(std::size_t rank, const CpuList& cpus, const Topology& topology) {
  // Open MPI counts only the cores of the cpuset.
  const std::vector<int> known = topology.cores_of(topology.online_cpus() - topology.outside_cpuset).ids();
  IdSet slots;
  for (const int core : topology.cores_of(CpuSet(cpus)))
    slots.insert(static_cast<int>(std::ranges::lower_bound(known, core) - known.begin()));
  return text("rank {}=localhost slot={}", rank, slots.to_list());
}

/// All formats but slurm give a line for each process.
std::vector<std::string> export_cpus(std::string_view format, const std::vector<CpuList>& processes,
                                     const Topology& topology) {
  const std::string name = lower(format);
  const std::vector<std::string> formats{"omp", "slurm", "rankfile"};
  if (std::ranges::count(formats, name) == 0)
    throw Error("unknown export format " + quote(format), suggest_and_list(format, formats, "formats"));
  std::vector<std::string> lines;
  for (const CpuList& cpus : processes) {
    if (name == "omp") lines.push_back(openmp_places(cpus));
    if (name == "slurm") lines.push_back(slurm_mask(CpuSet(cpus)));
    if (name == "rankfile") lines.push_back(rankfile_line(lines.size(), cpus, topology));
  }
  return name == "slurm" ? std::vector{"mask_cpu:" + join(lines, ",")} : lines;
}

struct PlannedRank {
  std::size_t local_rank = 0;
  CpuList cpus;
  NodeSet nodes;
  std::optional<std::string> placement;
  Environment gpu_variables;

  static void map_json(auto& json, auto& self) {
    json("local_rank", self.local_rank);
    json("cpus", self.cpus);
    json("numa_nodes", self.nodes);
    json("placement", self.placement);
    json("environment", self.gpu_variables);
  }
};

std::optional<std::string> placement_name(const MemoryRequest& memory, const Topology& topology,
                                          const CpuList& cpus) {
  const std::optional<Placement> placement = requested_placement(memory, topology, cpus);
  return placement ? std::optional(placement->name()) : std::nullopt;
}

/// The variables that name the GPU, as "NAME=value" words.
std::string gpu_words(const Environment& variables) {
  std::vector<std::string> words;
  for (const auto& [name, value] : variables) {
    if (name.ends_with("_DEVICES") || name.ends_with("_MASK") || name.ends_with("_ORDINAL"))
      words.push_back(text("{}={}", name, value));
  }
  return join(words, " ");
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
void apply_export(const PlanStyle& style, const std::vector<CpuList>& processes, const Topology& topology,
                  Report& report) {
  if (!style.export_format) return;
  const std::vector<std::string> lines = export_cpus(*style.export_format, processes, topology);
  report.data.emplace_back("export", join(lines, "\n"));
  report.blocks.front() = Lines{lines};
}

}  // namespace

Report plan_report(const ChosenCpus& chosen, const MemoryRequest& memory, const PlanStyle& style) {
  const std::optional<std::string> placement = placement_name(memory, chosen.topology, chosen.cpus);
  const std::string list = join(chosen.cpus, style.delimiter);
  Table table{.names = {"CPUs"}, .columns = {"Thread", "CPU"}, .style = Table::Style::csv_only};
  for (const int cpu : chosen.cpus) table.rows.push_back({table.rows.size(), cpu});
  Report report{"pin_plan", {{"cpus", chosen.cpus}, {"placement", placement}}, {Lines{{list}}, table}};
  apply_export(style, {chosen.cpus}, chosen.topology, report);
  if (style.explains) {
    Fields summary = summarize_pinning(chosen, list);
    if (placement) summary.rows.emplace_back("Memory", *placement);
    report.blocks = {summary, Lines{{""}}, draw_pinning(chosen.topology, chosen.cpus), table};
  }
  return report;
}

Report plan_report(const NodePlan& plan, const MemoryRequest& memory, const PlanStyle& style) {
  std::vector<PlannedRank> ranks;
  Lines lines;
  Table table{.names = {"Ranks"}, .columns = {"Local rank", "CPUs", "GPU"}, .style = Table::Style::csv_only};
  for (const CpuList& cpus : plan.lists) {
    const std::size_t rank = ranks.size();
    ranks.push_back({rank, cpus, plan.topology.nodes_of(CpuSet(cpus)),
                     placement_name(memory, plan.topology, cpus),
                     plan.gpu_variables.empty() ? Environment() : plan.gpu_variables[rank]});
    const std::string gpu = gpu_words(ranks.back().gpu_variables);
    lines.lines.push_back(join(cpus, style.delimiter) + (gpu.empty() ? "" : " " + gpu));
    table.rows.push_back({rank, join(cpus, " "), gpu});
  }
  Report report{"rank_plan", {{"ranks", to_value(ranks)}}, {lines, table}};
  apply_export(style, plan.lists, plan.topology, report);
  return report;
}

}  // namespace numawise
