#include "measure/numa.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "measure/charts.hpp"
#include "measure/cpu_relations.hpp"
#include "measure/experiment.hpp"
#include "measure/stream_options.hpp"

namespace numawise {
namespace {

void declare_numa(CommandLine& line, StreamOptions& options) {
  declare_stream_options(line, options, {"--test", "--size", "--stores", "--plain", "--huge-pages"});
  line["--test"].help = "the kernel (default: triad)";
  line["--test"].repeats = false;
  line["--size"].help = "a cell's working set (default: well past the caches)";
}

BenchPlan plan_numa(const StreamOptions& options, const BenchSetup& setup) {
  const Topology& topology = setup.topology;
  const CompiledKernel kernel = options.kernels().front();
  std::map<int, CpuList> rows;
  for (const int cpu : setup.given_cpus.empty() ? one_per_core(topology, setup.cpus) : setup.cpus)
    rows[topology.cpu(cpu).numa].push_back(cpu);
  options.note_if_cached(setup, rows.begin()->second);
  for (const NumaNode& node : topology.nodes) {
    if (node.has_memory() && !node.allowed)
      setup.messages.note(text("node {} is left out, since this job may not use its memory", node.id));
  }
  BenchPlan plan;
  for (const auto& [node, cpus] : rows) {
    for (const NumaNode& memory : topology.nodes) {
      if (!memory.has_memory() || !memory.allowed) continue;
      // A small node, such as one of HBM, must not keep the others from being measured.
      const std::uint64_t size = options.size_bytes.value_or(
          std::min(beyond_caches_bytes(topology, cpus), memory.free_bytes.value_or(UINT64_MAX) / 2));
      const Placement placement = placement_on(topology, memory.id);
      const StreamPlan stream = options.plan(kernel, topology, cpus, {.placement = placement}, size);
      const ChasePlan chain =
          ChasePlan::on(topology, cpus.front(), size, placement, options.huge_pages.value_or(HugePages::on));
      plan.points.push_back(
          plan_node_pair(text("node {} to node {}", node, memory.id), stream, chain, memory.id, topology));
    }
  }
  return plan;
}

void view_numa(const Value& document, Report& report) {
  const auto points = points_in<NumaPoint>(document);
  report.blocks.emplace_back(numa_table(points, true));
  add_numa_maps(report, points);
  FigureMatrix distances("", 1);
  for (const NumaPoint& point : points) {
    distances.add(point.cpu_node, point.memory_node,
                  point.distance ? std::optional(summarize({1.0 * *point.distance})) : std::nullopt);
  }
  report.blocks.insert(report.blocks.end(),
                       {distances.map("Distance, as the firmware declares it", "CPU node", "Memory node", 0),
                        Paragraph{"These are not measured. By convention, a node's own memory is at 10."}});
}

std::string locality_sentence(const char* what, const FigureMatrix& matrix) {
  const std::string local = matrix.range(true);
  const std::string remote = matrix.range(false);
  if (remote.empty())
    return text("{} {} with the node's own memory. No other node was measured.", what, local);
  if (local.empty()) return text("{} {} with another node's memory.", what, remote);
  return text("{} {} with the node's own memory, and {} with another's.", what, local, remote);
}

}  // namespace

PlannedPoint plan_node_pair(std::string label, const StreamPlan& stream, const ChasePlan& chain,
                            int memory_node, const Topology& topology) {
  NumaPoint planned;
  planned.cpu_node = topology.cpu(stream.cpus().front()).numa;
  planned.memory_node = memory_node;
  planned.distance = topology.distance(*planned.cpu_node, memory_node);
  const auto add_latency = [chain](NumaPoint& point, const StreamResult& streamed, const Sampling& sampling) {
    Sampling uncounted = sampling;  // -g is for the stream.
    uncounted.before_samples = nullptr;
    uncounted.after_samples = nullptr;
    const ChaseResult chased = Chase(chain, {}).measure(uncounted);
    point.latency_s = chased.samples.time_per(1);
    point.share_on_memory_node = share_on_node(*point.memory_node, {&streamed.pages.census, &chased.pages});
    point.verified = streamed.verified && chased.verified && point.share_on_memory_node.value_or(1) == 1;
    std::ranges::copy(chased.samples.warnings, std::back_inserter(point.warnings));
  };
  return plan_stream_point(std::move(label), stream, topology, planned, add_latency);
}

Table numa_table(const std::vector<NumaPoint>& points, bool with_page_share) {
  Table table{{"NUMA"}, {"CPU node", "Memory node", "Distance"}};
  if (with_page_share) table.columns.emplace_back("Pages there");
  add_summary_titles(table, "GB/s");
  add_summary_titles(table, "Latency [ns]");
  for (const NumaPoint& point : points) {
    table.rows.push_back({point.cpu_node, point.memory_node, point.distance});
    if (with_page_share) table.rows.back().push_back(Cell::percent(point.share_on_memory_node));
    add_summary_cells(table.rows.back(), point.usable(point.bytes_per_s), 1e9, 2);
    add_summary_cells(table.rows.back(), point.usable(point.latency_s), 1e-9, 1);
  }
  return table;
}

void add_numa_maps(Report& report, const std::vector<NumaPoint>& points) {
  FigureMatrix bandwidths("GB/s", 1e9);
  FigureMatrix latencies("ns", 1e-9);
  for (const NumaPoint& point : points) {
    bandwidths.add(point.cpu_node, point.memory_node, point.usable(point.bytes_per_s));
    latencies.add(point.cpu_node, point.memory_node, point.usable(point.latency_s));
  }
  if (bandwidths.empty() || latencies.empty()) return;
  add_figure(report, bandwidths.map("Bandwidth of " + points.front().name, "CPU node", "Memory node", 1),
             locality_sentence("A node's cores reach", bandwidths), bandwidths.spread_sentence());
  add_figure(report, latencies.map("Latency", "CPU node", "Memory node", 0),
             locality_sentence("A load takes", latencies), latencies.spread_sentence());
}

extern const ExperimentDefinition numa_experiment{
    .name = "numa",
    .summary = "bandwidth and latency from each NUMA node to each",
    .synopsis = "numa [-t KERNEL] [-c EXPR] [--size SIZE] [OPTION...]",
    .examples = R"(Examples:
  bench numa -o numa.svg          the matrices beside the firmware's distances
  bench numa -t load -c M0        from the first node only
)",
    .defaults = {.cpus_help = "use only these CPUs (default: one on each core)",
                 .offers_oversubscribe = true,
                 .sampling = {.samples = 9}},
    .plan = with_options(declare_numa, plan_numa),
    .view = view_numa};

}  // namespace numawise
