#include "results/page.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/view.hpp"
#include "measure/numa.hpp"
#include "measure/sync.hpp"
#include "model/roofline_plot.hpp"
#include "results/experiments.hpp"
#include "results/saved_file.hpp"
#include "topology/cache_levels.hpp"
#include "topology/machine_drawing.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

std::string part_of(const Value& result, const Value& experiment) {
  if (const auto part = result["part"].string()) return *part;
  return (experiment == "latency" || experiment == "sync" ? result["name"] : experiment).shown();
}

Fields machine_fields(const Value& document) {
  const Value& machine = document["machine"];
  Fields fields{"Machine"};
  const auto add = [&](const char* label, const Value& value) {
    if (!value.is_null()) fields.rows.emplace_back(label, value.shown());
  };
  add("Host", machine["host"]);
  add("CPU", machine.is_null() ? document["cpu_name"] : machine["cpu"]);
  add("Fingerprint", document["fingerprint"]);
  add("Measured", document["time"]);
  if (kind_of(document) == "profile") add("Disturbed", disturbance_of(document));
  if (machine.is_null()) return fields;
  const Value& cpus = document["cpus"].is_null() ? machine["allowed_cpus"] : document["cpus"];
  fields.rows.insert(fields.rows.end(), {{"CPUs", CpuSet(cpus.ids()).to_list()},
                                         {"Kernel", machine["kernel"].shown()},
                                         {"Governor", machine["governor"].shown()},
                                         {"Huge pages", machine["thp"].shown()},
                                         {"NUMA balancing", machine["numa_balancing"].shown()}});
  add("Turbo", document["settings"]["turbo"]);
  return fields;
}

void add_topology(Page& page) {
  const Topology& topology = *page.topology;
  const std::size_t cores = topology.cpus_by(&Cpu::core).size();
  Drawing drawing = draw_machine(topology);
  page.add(std::move(drawing),
           text("The machine has {} with {} and {} in all, and {}.",
                count_of(topology.cpus_by(&Cpu::socket).size(), "socket"), count_of(cores, "core"),
                count_of(topology.cpus.size(), "CPU"), count_of(topology.nodes.size(), "NUMA node")));
}

void add_roofline(Page& page, const Value& profile) {
  const Ceilings ceilings = ceilings_of(profile);
  const std::optional<double> peak = ceilings.peak(false);
  const std::optional<double> bandwidth = ceilings.bandwidth(memory_level);
  if (!peak || !bandwidth) return;
  page.blocks.emplace_back(Heading{"Roofline"});
  page.add(roofline_plot(text("Ceilings of {}, double precision", count_of(ceilings.cores, "core")), ceilings,
                         false, {}),
           text("Memory supplies {}, write-allocate traffic included, and the cores can do {}. A loop over "
                "data in memory is therefore bound by bandwidth unless it does more than {} for each byte. "
                "Each ceiling is the median of the best kernel above.",
                amount_text(*bandwidth, 1e9, "GB/s"), amount_text(*peak, 1e9, "GFlop/s"),
                amount_text(*peak / *bandwidth, 1, "flops")));
}

void add_experiment_sections(Page& page, const Value& profile) {
  const auto sweep = points_in<StreamPoint>(profile, "sweep");
  const auto cells = points_in<NumaPoint>(profile, "numa");
  const auto levels = cache_levels(*page.topology, sweep.empty() ? CpuList() : sweep.front().cpus);
  Report sections;
  add_bandwidth_curves(sections, sweep, levels);
  add_latency_curve(sections, points_in<LatencyPoint>(profile, "chase"), levels);
  add_scaling_curves(sections, points_in<StreamPoint>(profile, "scale"));
  add_numa_maps(sections, cells);
  Table table = numa_table(cells, false);
  table.style = Table::Style::csv_only;
  sections.blocks.emplace_back(table);
  add_barrier_costs(sections, points_in<SyncPoint>(profile, "barrier"));
  std::ranges::move(sections.blocks, std::back_inserter(page.blocks));
  for (const char* part : {"sweep", "chase", "scale", "numa", "barrier"}) page.take(part);
}

/// What keeps a reader from trusting the figures.
void add_caveats(Page& page, const Value& document) {
  Fields notes{"Notes"};
  if (document["complete"] == false) notes.rows.emplace_back("Incomplete", "the run was cut short");
  for (const Value& result : document["results"].items()) {
    if (!is_usable(result))
      notes.rows.emplace_back("WRONG RESULT", label_of(result) + " failed its check, and is left out");
    if (result["verified"].is_null() && result["reason"].string())
      notes.rows.emplace_back("n/a", text("{}: {}", label_of(result), result["reason"].shown()));
  }
  for (const auto& [trouble, count] : count_warnings(document))
    notes.rows.emplace_back("Warning", text("{} at {} of {}", trouble, count,
                                            count_of(document["results"].items().size(), "point")));
  if (!notes.rows.empty()) page.blocks.insert(page.blocks.end(), {Heading{"Notes"}, notes});
}

}  // namespace

std::vector<std::string> kinds_with_pages() { return {"profile", "results", "counters", "topology"}; }

Page::Results Page::take(const std::string& part) { return std::exchange(parts[part], {}); }

void Page::add(Block figure, std::string sentences) {
  blocks.push_back(std::move(figure));
  blocks.emplace_back(Paragraph{std::move(sentences)});
}

std::string page_title(const Value& document) {
  const std::string kind = kind_of(document);
  const std::string host = document["machine"]["host"].shown();
  if (kind == "topology") return "Topology";
  if (kind == "profile") return "Node profile of " + host;
  if (kind == "counters") return "Counters on " + host;
  return text("bench {} on {}", document["experiment"].string().value_or("-t"), host);
}

std::vector<Block> page_blocks(const Value& document) {
  const std::string kind = kind_of(document);
  Page page;
  const std::optional<Report> view = experiment_report(document);
  for (const Value& result : document["results"].items()) {
    if (is_usable(result) && !view) page.parts[part_of(result, document["experiment"])].push_back(&result);
  }
  page.blocks = {Heading{"Machine"}, machine_fields(document)};
  if (kind == "topology" || kind == "profile") {
    page.topology = topology_from(kind == "topology" ? document : document["topology"]);
    add_topology(page);
  }
  if (kind == "counters")
    std::ranges::move(counters_page(from_value<CounterResult>(document)).blocks,
                      std::back_inserter(page.blocks));
  if (view) {
    std::ranges::copy(view->blocks, std::back_inserter(page.blocks));
    std::ranges::copy(view->figures, std::back_inserter(page.blocks));
  }
  add_clocks(page);
  add_peaks(page);
  add_levels(page);
  if (kind == "profile") add_experiment_sections(page, document);
  add_roofline(page, document);
  page.take("transfer");  // bench model shows what follows from these.
  add_other_figures(page);
  add_caveats(page, document);
  return std::move(page.blocks);
}

}  // namespace numawise
