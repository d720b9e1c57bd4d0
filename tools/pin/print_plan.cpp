#include "affinity/export.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/output.hpp"
#include "common/rank_options.hpp"
#include "pin/commands.hpp"
#include "pin/memory_options.hpp"
#include "topology/machine_drawing.hpp"

namespace numawise {
namespace {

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
void apply_export(const Tool& tool, const std::vector<CpuList>& processes, const Topology& topology,
                  Report& report) {
  const std::optional<std::string> format = tool.arguments().value("export");
  if (!format) return;
  const std::vector<std::string> lines = export_cpus(*format, processes, topology);
  report.data.emplace_back("export", join(lines, "\n"));
  report.blocks.front() = Lines{lines};
}

/// A line for each local rank.
Report ranks_report(const Tool& tool) {
  const NodePlan plan = plan_unbound_ranks(tool);
  ChosenCpus chosen{plan.topology, {}};
  Value::Array ranks;
  Lines lines;
  Table table{.names = {"Ranks"}, .columns = {"Local rank", "CPUs", "GPU"}, .style = Table::Style::csv_only};
  for (const CpuList& cpus : plan.lists) {
    const std::size_t rank = ranks.size();
    Value::Object variables;
    std::string gpu;
    for (const auto& [name, value] :
         plan.gpu_variables.empty() ? std::map<std::string, std::string>() : plan.gpu_variables[rank]) {
      variables.emplace_back(name, value);
      if (name.ends_with("_DEVICES") || name.ends_with("_MASK") || name.ends_with("_ORDINAL"))
        gpu += text("{}{}={}", gpu.empty() ? "" : " ", name, value);
    }
    chosen.cpus = cpus;
    const std::optional<Placement> placement = requested_placement(tool, chosen);
    ranks.emplace_back(Value::Object{{"local_rank", rank},
                                     {"cpus", cpus},
                                     {"numa_nodes", plan.topology.nodes_of(CpuSet(cpus))},
                                     {"placement", placement ? Value(placement->name()) : Value()},
                                     {"environment", variables}});
    lines.lines.push_back(join(cpus, tool.arguments().value("delimiter").value_or(",")) +
                          (gpu.empty() ? "" : " " + gpu));
    table.rows.push_back({rank, join(cpus, " "), gpu});
  }
  Report report{"rank_plan", {{"ranks", ranks}}, {lines, table}};
  apply_export(tool, plan.lists, plan.topology, report);
  return report;
}

Report list_report(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const ChosenCpus chosen = choose_cpus(tool, arguments.value("cpus"));
  const std::optional<Placement> placement = requested_placement(tool, chosen);
  const std::string list = join(chosen.cpus, arguments.value("delimiter").value_or(","));
  Table table{.names = {"CPUs"}, .columns = {"Thread", "CPU"}, .style = Table::Style::csv_only};
  for (const int cpu : chosen.cpus) table.rows.push_back({table.rows.size(), cpu});
  Report report{"pin_plan",
                {{"cpus", chosen.cpus}, {"placement", placement ? Value(placement->name()) : Value()}},
                {Lines{{list}}, table}};
  apply_export(tool, {chosen.cpus}, chosen.topology, report);
  if (arguments.has("explain")) {
    Fields summary = summarize_pinning(chosen, list);
    if (placement) summary.rows.emplace_back("Memory", placement->name());
    report.blocks = {summary, Lines{{""}}, draw_pinning(chosen.topology, chosen.cpus), table};
  }
  return report;
}

}  // namespace

int print_plan(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const bool explains = arguments.has("explain");
  const bool exports = arguments.has("export");
  const Output output(tool, explains ? std::vector{Output::Format::svg} : std::vector<Output::Format>());
  const bool has_list = arguments.has("cpus") || explains || exports;
  const Report report = arguments.has("ranks") ? ranks_report(tool)
                        : has_list             ? list_report(tool)
                                               : domains_report(tool);
  // A rankfile has no suffix, and is no CSV for that.
  const bool has_csv_suffix = lower(arguments.value("output").value_or("")).ends_with(".csv");
  if (exports && output.format() == Output::Format::csv && !arguments.has("csv") && !has_csv_suffix) {
    output.write(to_text(report));
  } else {
    output.write(report);
  }
  return 0;
}

}  // namespace numawise
