#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/stream_options.hpp"
#include "bench/stream_report.hpp"
#include "bench/stream_steps.hpp"
#include "measure/cpu_relations.hpp"
#include "measure/latency.hpp"
#include "measure/node_pair.hpp"
#include "model/profile_plan.hpp"

namespace numawise {
namespace {

Usage numa_usage() {
  return subcommand_usage("bandwidth and latency from each NUMA node to each",
                          "numa [-t KERNEL] [-c EXPR] [--size SIZE] [OPTION...]",
                          {{"t", "test", "KERNEL", "the kernel (default: triad)"},
                           {"c", "cpus", "EXPR", "use only these CPUs (default: one on each core)"},
                           {"", "size", "SIZE", "a cell's working set (default: well past the caches)"}},
                          {"stores", "plain", "huge-pages", "oversubscribe"},
                          R"(Examples:
  bench numa -o numa.svg          the matrices beside the firmware's distances
  bench numa -t load -c M0        from the first node only
)");
}

struct NumaCell {
  std::size_t row = 0;
  std::size_t column = 0;
  int cpu_node = 0;
  int memory_node = 0;
  std::optional<int> distance{};
  StreamPlan stream;
  ChasePlan chase{};
};

struct NumaMatrix {
  Topology topology;
  Sampling sampling;
  std::deque<NumaCell> cells{};
  Table table{{"NUMA"}, {"CPU node", "Memory node", "Distance", "Pages there"}};
  HeatMap bandwidths{};
  HeatMap latencies{};
  HeatMap distances{};
};

Measured measure_cell(NumaMatrix& matrix, const NumaCell& cell) {
  const NodePairResult pair =
      measure_node_pair(cell.stream, cell.chase, cell.memory_node, matrix.topology, matrix.sampling);
  const StreamResult& stream = pair.stream;
  const std::optional<double> there = pair.share_on_node;
  const Summary rate = stream.samples.rate(cell.stream.work_per_sweep().bytes);
  const Summary latency = pair.latency_s;
  Measured measured{result_members(cell.stream, stream), stream.verified, stream.samples.warnings};
  measured.members.insert(measured.members.end(),
                          {{"latency_s", to_value(latency)}, {"share_on_memory_node", there}});
  measured.keep = [&matrix, &cell, rate, latency, there] {
    matrix.bandwidths.values[cell.row][cell.column] = rate.median / 1e9;
    matrix.latencies.values[cell.row][cell.column] = latency.median * 1e9;
    std::vector<Cell>& row = matrix.table.rows.emplace_back(
        std::vector<Cell>{cell.cpu_node, cell.memory_node, cell.distance, Cell::percent(there)});
    add_summary_cells(row, rate, 1e9, 2);
    add_summary_cells(row, latency, 1e-9, 1);
  };
  return measured;
}

void label_matrices(NumaMatrix& matrix, const std::map<int, CpuList>& rows,
                    const std::vector<const NumaNode*>& columns, const std::string& kernel) {
  HeatMap map{.rows = {"CPU node"}, .columns = {"Memory node"}};
  for (const auto& entry : rows) map.rows.names.push_back(std::to_string(entry.first));
  for (const NumaNode* node : columns) map.columns.names.push_back(std::to_string(node->id));
  map.values.assign(rows.size(), std::vector<std::optional<double>>(columns.size()));
  const auto titled = [&](std::string title, const char* unit, int decimals) {
    std::tie(map.title, map.unit, map.decimals) = std::tuple(std::move(title), unit, decimals);
    return map;
  };
  matrix.bandwidths = titled("Bandwidth of " + kernel, "GB/s", 1);
  matrix.latencies = titled("Latency", "ns", 0);
  matrix.distances = titled("Distance, as the firmware declares it", "", 0);
  add_summary_titles(matrix.table, "GB/s");
  add_summary_titles(matrix.table, "Latency [ns]");
}

NumaCell plan_cell(const Tool& tool, const Topology& topology, const CompiledKernel& kernel,
                   const CpuList& cpus, const NumaNode& memory) {
  // A small node, such as one of HBM, must not keep the others from being measured.
  const std::uint64_t usual =
      std::min(beyond_caches_bytes(topology, cpus), memory.free_bytes.value_or(UINT64_MAX) / 2);
  const std::uint64_t size = requested_size(tool, "size").value_or(usual);
  const Placement placement = placement_on(topology, memory.id);
  NumaCell cell{.cpu_node = topology.cpu(cpus.front()).numa,
                .memory_node = memory.id,
                .stream = requested_plan(tool, kernel, topology, cpus, placement, size)};
  cell.chase = ChasePlan::on(topology, cpus.front(), size, placement,
                             tool.arguments().has("huge-pages") ? requested_huge_pages(tool) : HugePages::on);
  cell.distance = topology.distance(cell.cpu_node, memory.id);
  return cell;
}

Experiment plan_numa(const Tool& tool) {
  const ChosenCpus chosen = choose_bench_cpus(tool);
  const Topology& topology = chosen.topology;
  const CompiledKernel kernel = requested_kernels(tool).front();
  std::map<int, CpuList> rows;
  for (const int cpu : tool.arguments().has("cpus") ? chosen.cpus : one_per_core(topology, chosen.cpus))
    rows[topology.cpu(cpu).numa].push_back(cpu);
  note_if_cached(tool, topology, rows.begin()->second);
  std::vector<const NumaNode*> columns;
  for (const NumaNode& node : topology.nodes) {
    if (node.has_memory() && node.allowed) columns.push_back(&node);
    if (node.has_memory() && !node.allowed)
      tool.note(text("node {} is left out, since this job may not use its memory", node.id));
  }
  const auto matrix =
      std::make_shared<NumaMatrix>(NumaMatrix{topology, requested_sampling(tool, {.samples = 9})});
  label_matrices(*matrix, rows, columns, kernel.kernel.name);

  Experiment experiment{"numa", topology};
  for (const auto& [node, cpus] : rows) {
    for (const NumaNode* memory : columns) {
      const std::size_t position = matrix->cells.size();
      NumaCell& cell = matrix->cells.emplace_back(plan_cell(tool, topology, kernel, cpus, *memory));
      std::tie(cell.row, cell.column) = std::pair(position / columns.size(), position % columns.size());
      matrix->distances.values[cell.row][cell.column] = cell.distance;
      Value::Object members = plan_members(cell.stream);
      members.insert(members.end(),
                     {{"cpu_node", node}, {"memory_node", memory->id}, {"distance", cell.distance}});
      experiment.steps.push_back({text("node {} to node {}", node, memory->id), members,
                                  [matrix, &cell] { return measure_cell(*matrix, cell); }});
    }
  }
  experiment.prepare = [matrix] {
    for (const NumaCell& cell : matrix->cells) check_stream_fits(cell.stream);
    for (NumaCell& cell : matrix->cells) provide_code(cell.stream.candidates);
  };
  experiment.present = [matrix](Report& report) {
    report.blocks = {matrix->table, matrix->bandwidths, matrix->latencies, matrix->distances};
  };
  return experiment;
}

}  // namespace

const Subcommand numa_subcommand{"numa", "bench", numa_usage, plan_numa};

}  // namespace numawise
