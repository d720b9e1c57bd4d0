#include "affinity/ranks.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "affinity/gpus.hpp"
#include "affinity/launcher.hpp"
#include "affinity/network_cards.hpp"
#include "affinity/rank_exchange.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {
namespace {

RankRequest rank_request(const RankOptions& options) {
  RankRequest request{RankLayout::parse(*options.layout)};
  request.oversubscribe = options.oversubscribe;
  request.gpus_per_rank = options.gpus_per_rank.value_or(1);
  request.wanted_threads = openmp_threads(users_thread_counts(current_environment()));
  return request;
}

Topology topology_for_ranks(const RankOptions& options, const RankLayout& layout, TopologySource source,
                            const Messages& messages) {
  source.with_devices =
      options.chooses_gpus() || options.nics || upper(layout.source).find('G') != std::string::npos;
  Topology topology = load_topology(source);
  CpuSet left_out;
  for (const Cpu& cpu : topology.cpus) {
    if (layout.is_per('M') && cpu.allowed && cpu.numa == no_node) left_out.insert(cpu.id);
  }
  if (!left_out.empty())
    messages.note(
        text("CPUs {} belong to no NUMA node, so {} leaves them out", left_out.to_list(), layout.source));
  return topology;
}

/// Says so where the launcher's binding is why the layout does not fit, or why cores stay idle.
std::vector<CpuList> plan_bound_ranks(const RankIdentity& identity, RankRequest request,
                                      const Topology& topology, const Messages& messages) {
  CpuSet given;
  for (const CpuSet& mask : request.masks) given = given | mask;
  std::vector<CpuList> lists;
  try {
    lists = plan_ranks(request, topology);
  } catch (const Error& error) {
    const std::optional<LauncherBinding> binding = launcher_binding(topology, true);
    if (!binding) throw;
    std::ranges::fill(request.masks, binding->unbound_cpus);
    throw binding->advise(error, [&] { plan_ranks(request, topology); });
  }
  if (identity.local_rank != 0 || !std::holds_alternative<RankLayout::Automatic>(request.layout.form))
    return lists;
  const std::size_t fewest = std::ranges::min(lists, {}, &CpuList::size).size();
  if (request.wanted_threads > fewest && !request.oversubscribe)
    messages.note(text("OMP_NUM_THREADS asks for {} threads, which take turns on a rank's {}",
                       request.wanted_threads, count_of(fewest, "CPU")));
  if (const std::optional<LauncherBinding> binding = launcher_binding(topology, true)) {
    const std::size_t used = topology.cores_of(given).size();
    const std::size_t all = topology.cores_of(binding->unbound_cpus).size();
    if (all / lists.size() > used / lists.size())
      messages.note(text("this machine's ranks are bound to {} of {} cores; to use the others, {}", used, all,
                         binding->remedy));
  }
  return lists;
}

using GpusByRank = std::vector<std::vector<VisibleGpu>>;

/// Ranks may have been given different GPUs, under the same numbers, so they tell each other.
GpusByRank gather_gpus(const RankPlace& place, double timeout_seconds) {
  const std::vector<VisibleGpu> own = visible_gpus(place.node.topology, current_environment());
  GpusByRank visible;
  for (const std::string& line : gather_lines(place.identity, "gpus", gpus_as_line(own), timeout_seconds))
    visible.push_back(gpus_from_line(line));
  visible.at(place.identity.local_rank) = own;
  return visible;
}

/// A layout with G is for the job's own GPUs. The others keep their numbers, but lose their cores.
Topology topology_for_layout(Topology topology, const RankLayout& layout, const GpusByRank& visible) {
  if (!layout.is_per('G')) return topology;
  std::set<std::string> bus_ids;
  for (const std::vector<VisibleGpu>& gpus : visible) {
    for (const VisibleGpu& gpu : gpus) bus_ids.insert(gpu.bus_id);
  }
  for (Device& device : topology.devices) {
    if (!bus_ids.contains("") && !bus_ids.contains(device.bus_id.value_or(""))) device.near_cpus = {};
  }
  return topology;
}

/// `visible` is empty unless the options or the layout have to do with GPUs.
void plan_devices(NodePlan& plan, const RankOptions& options, const GpusByRank& visible, bool is_live) {
  plan.devices.resize(plan.lists.size());
  if (options.chooses_gpus()) {
    const GpusByRank chosen =
        plan_gpus(plan.topology, plan.lists, visible, options.gpus_per_rank.value_or(1));
    for (std::size_t rank = 0; rank < chosen.size(); ++rank) {
      plan.devices[rank].variables = variables_for(chosen[rank]);
      for (const VisibleGpu& gpu : chosen[rank])
        plan.devices[rank].gpus.push_back(name_of_gpu(plan.topology, gpu));
    }
  }
  if (!options.nics) return;
  const std::vector<NetworkCard> cards = plan_network_cards(
      plan.topology, plan.lists,
      usable_network_cards(plan.topology, is_live, is_live ? current_environment() : Environment()));
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    plan.devices[rank].nic = cards[rank].name;
    plan.devices[rank].variables.insert(cards[rank].variables.begin(), cards[rank].variables.end());
  }
}

void note_gpu_use(const RankOptions& options, const GpusByRank& visible, const Messages& messages) {
  if (!options.chooses_gpus())
    return messages.note("G puts the ranks near the GPUs, but each still sees them all; add --gpus");
  if (visible.front().size() > 1 && std::ranges::count(visible.front(), "", &VisibleGpu::bus_id) > 0)
    messages.note(
        "the GPUs are dealt out evenly, but the list of them does not show which is near which CPUs");
  std::set<std::string> all;
  for (const std::vector<VisibleGpu>& gpus : visible) {
    for (const VisibleGpu& gpu : gpus) all.insert(gpu.name);
  }
  const std::size_t ranks = visible.size();
  if (options.gpus_per_rank || ranks >= all.size()) return;
  messages.note(text("{} of the {} GPUs {} unused; start {} ranks on each machine{}", all.size() - ranks,
                     all.size(), all.size() - ranks == 1 ? "stays" : "stay", all.size(),
                     all.size() >= 2 * ranks ? text(", or add --gpus-per-rank {}", all.size() / ranks) : ""));
}

/// What a layout wastes. Lists that the user wrote for each rank are taken to be meant.
void note_waste(const NodePlan& plan, const RankOptions& options, const RankLayout& layout,
                const GpusByRank& visible, const Messages& messages) {
  if (!visible.empty()) note_gpu_use(options, visible, messages);
  if (std::holds_alternative<std::vector<CpuExpression>>(layout.form)) return;
  std::vector<std::size_t> cores;
  for (const CpuList& cpus : plan.lists) cores.push_back(plan.topology.cores_of(CpuSet(cpus)).size());
  const auto [fewest, most] = std::ranges::minmax(cores);
  if (fewest == most) return;
  messages.note(
      text("the ranks get unequal cores, from {} to {}, and those with the fewest set the pace; start a "
           "number of ranks that divides the cores, or give a layout with :THREADS",
           fewest, most));
}

}  // namespace

std::optional<RankIdentity> own_rank(const RankOptions& options) {
  std::optional<RankIdentity> identity = identify_rank(current_environment());
  const std::optional<std::size_t> given = options.local_size;
  if (identity && !identity->local_size) identity->local_size = given;
  if (identity && given && given != identity->local_size)
    throw Error(text("--local-size is {}, but {} has started {} here", *given, identity->launcher,
                     count_of(*identity->local_size, "rank")),
                "leave it out");
  return identity;
}

NodePlan plan_unbound_ranks(const RankOptions& options, const TopologySource& source,
                            const Messages& messages) {
  const std::optional<std::size_t> ranks = options.local_size;
  if (!ranks) throw Error("a plan for ranks needs their number", "add --local-size N");
  RankRequest request = rank_request(options);
  NodePlan plan{topology_for_ranks(options, request.layout, source, messages)};
  request.masks.assign(*ranks, plan.topology.allowed_cpus());
  GpusByRank visible;
  if (options.chooses_gpus() || request.layout.is_per('G')) {
    visible.assign(*ranks, source.description ? all_gpus_of(plan.topology)
                                              : visible_gpus(plan.topology, current_environment()));
  }
  plan.lists = plan_ranks(request, topology_for_layout(plan.topology, request.layout, visible));
  plan_devices(plan, options, visible, !source.description);
  note_waste(plan, options, request.layout, visible, messages);
  return plan;
}

std::optional<RankPlace> take_rank_place(const RankOptions& options, const Messages& messages) {
  if (!options.layout) return std::nullopt;
  const std::optional<RankIdentity> identity = own_rank(options);
  if (!identity)
    throw Error("--ranks finds no launcher's variables",
                "start it under mpirun or srun, or see the plan with pin -p");
  if (!identity->local_size)
    throw Error(text("{} does not say how many ranks are on this machine", identity->launcher),
                "add --local-size N");
  if (identity->local_rank >= *identity->local_size || *identity->local_size > max_cpus) {
    throw Error(text("{} makes this local rank {} of {}", identity->launcher, identity->local_rank,
                     *identity->local_size),
                "a machine can have 1 to 8192 ranks, counted from 0");
  }
  RankRequest request = rank_request(options);
  RankPlace place{*identity, {topology_for_ranks(options, request.layout, {}, messages)}};
  // The exchange comes after all that could fail on one rank alone.
  request.masks = gather_sets(*identity, "masks", own_affinity(), options.timeout_seconds);
  const GpusByRank visible = options.chooses_gpus() || request.layout.is_per('G')
                                 ? gather_gpus(place, options.timeout_seconds)
                                 : GpusByRank();
  place.node.lists = plan_bound_ranks(
      *identity, request, topology_for_layout(place.node.topology, request.layout, visible), messages);
  plan_devices(place.node, options, visible, true);
  if (identity->local_rank == 0 && identity->rank.value_or(0) == 0)
    note_waste(place.node, options, request.layout, visible, messages);
  for (const auto& [name, value] : place.devices().variables) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) throw errno_error("cannot set " + name);
    messages.detail(text("{}={}", name, value));
  }
  return place;
}

std::string unbinding_advice(const RankOptions& options, const Topology& topology) {
  const std::optional<LauncherBinding> binding = launcher_binding(topology, options.layout.has_value());
  if (!binding) return "";
  const std::size_t ranks = std::max<std::size_t>(own_rank(options)->local_size.value_or(1), 1);
  return binding->unbound_cpus.size() / ranks > topology.allowed_cpus().size() ||
                 topology.cores_of(binding->unbound_cpus).size() / ranks >
                     topology.cores_of(topology.allowed_cpus()).size()
             ? binding->remedy
             : "";
}

}  // namespace numawise
