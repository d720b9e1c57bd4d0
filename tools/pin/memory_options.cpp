#include "pin/memory_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/output.hpp"
#include "memory/policy.hpp"
#include "pin/commands.hpp"

namespace numawise {
namespace {

using Policy = Placement::Policy;

std::vector<Sweep> sweep(const Tool& tool, const NodeSet& nodes) {
  std::vector<Sweep> sweeps;
  for (const int node : nodes) {
    const Sweep& done = sweeps.emplace_back(sweep_node(node));
    tool.detail(text("node {}: page cache went from {} to {}", node, size_text(done.before.cache_bytes),
                     size_text(done.after.cache_bytes)));
    if (!done.shortfall.empty()) tool.warn(done.shortfall);
  }
  return sweeps;
}

}  // namespace

bool has_memory_options(const Tool& tool) {
  const auto options = {"interleave", "membind", "mem", "no-numa-balancing", "sweep"};
  return std::ranges::any_of(options, [&](const char* option) { return tool.arguments().has(option); });
}

std::optional<Placement> requested_placement(const Tool& tool, const ChosenCpus& chosen) {
  const Arguments& arguments = tool.arguments();
  const CpuSet cpus(chosen.cpus);
  if (arguments.has("interleave")) return Placement{Policy::interleave, memory_near(chosen.topology, cpus)};
  if (arguments.has("membind")) return Placement{Policy::membind, memory_near(chosen.topology, cpus)};
  const std::optional<std::string> policy = arguments.value("mem");
  if (!policy) return std::nullopt;
  Placement placement = parse_placement(*policy, chosen.topology, cpus);
  if (placement.policy != Policy::serial) return placement;
  throw Error("which thread touches memory first is up to the program",
              "for the same effect, use --mem preferred:NODE");
}

NodeSet memory_nodes(const std::optional<Placement>& placement, const ChosenCpus& chosen) {
  return placement && !placement->nodes.empty() ? placement->nodes
                                                : memory_near(chosen.topology, CpuSet(chosen.cpus));
}

void prepare_memory(const Tool& tool, const ChosenCpus& chosen) {
  const std::optional<Placement> placement = requested_placement(tool, chosen);
  if (tool.arguments().has("sweep")) sweep(tool, memory_nodes(placement, chosen));
  if (placement) {
    tool.detail("memory policy " + placement->name());
    // An explicit first-touch policy would switch off NUMA balancing too, which is a choice of its own.
    placement->policy == Policy::first_touch ? reset_process_policy() : set_process_policy(*placement);
  }
  if (tool.arguments().has("no-numa-balancing")) exempt_from_balancing();
}

int sweep_only(const Tool& tool) {
  const Output output(tool);
  const ChosenCpus chosen = choose_cpus(tool, tool.arguments().value("cpus"));
  Value::Array data;
  Table table{{"Sweep"}, {"Node", "Page cache before", "Page cache after", "Free after"}};
  for (const Sweep& done : sweep(tool, memory_nodes(requested_placement(tool, chosen), chosen))) {
    data.emplace_back(Value::Object{{"id", done.node},
                                    {"cache_before_bytes", done.before.cache_bytes},
                                    {"cache_after_bytes", done.after.cache_bytes},
                                    {"free_after_bytes", done.after.free_bytes},
                                    {"reason", text_or_null(done.shortfall)}});
    table.rows.push_back({done.node, Cell::memory_size(done.before.cache_bytes),
                          Cell::memory_size(done.after.cache_bytes),
                          Cell::memory_size(done.after.free_bytes)});
  }
  output.write(Report{"sweep", {{"numa_nodes", data}}, {table}});
  return 0;
}

}  // namespace numawise
