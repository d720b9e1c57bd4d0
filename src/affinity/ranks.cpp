#include "affinity/ranks.hpp"

#include <algorithm>
#include <cstdlib>

#include "affinity/gpus.hpp"
#include "affinity/launcher.hpp"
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
  request.wanted_threads = openmp_threads(users_thread_counts(current_environment()));
  return request;
}

Topology topology_for_ranks(const RankOptions& options, const RankLayout& layout, TopologySource source,
                            const Messages& messages) {
  source.with_devices = options.gpus || upper(layout.source).find('G') != std::string::npos;
  Topology topology = load_topology(source);
  CpuSet left_out;
  const auto* form = std::get_if<RankLayout::PerDomain>(&layout.form);
  for (const Cpu& cpu : topology.cpus) {
    if (form != nullptr && form->letter == 'M' && cpu.allowed && cpu.numa == no_node) left_out.insert(cpu.id);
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

void note_unknown_places(const std::vector<VisibleGpu>& visible, const Messages& messages) {
  if (visible.size() > 1 && std::ranges::count(visible, "", &VisibleGpu::bus_id) > 0)
    messages.note(
        "the GPUs are dealt out evenly, but the list of them does not show which is near which CPUs");
}

/// Ranks may have been given different GPUs, under the same numbers, so they tell each other.
void take_gpu(const RankPlace& place, double timeout_seconds, const Messages& messages) {
  const std::vector<VisibleGpu> own = visible_gpus(place.node.topology, current_environment());
  std::vector<std::vector<VisibleGpu>> visible_by_rank;
  for (const std::string& line : gather_lines(place.identity, "gpus", gpus_as_line(own), timeout_seconds))
    visible_by_rank.push_back(gpus_from_line(line));
  const std::size_t rank = place.identity.local_rank;
  const VisibleGpu& gpu = own.at(plan_gpus(place.node.topology, place.node.lists, visible_by_rank).at(rank));
  if (rank == 0) note_unknown_places(own, messages);
  for (const auto& [name, value] : gpu.variables) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) throw errno_error("cannot set " + name);
    messages.detail(text("{}={}", name, value));
  }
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
  plan.lists = plan_ranks(request, plan.topology);
  if (!options.gpus) return plan;
  const std::vector<VisibleGpu> visible =
      source.description ? all_gpus_of(plan.topology) : visible_gpus(plan.topology, current_environment());
  for (const std::size_t position : plan_gpus(plan.topology, plan.lists, std::vector(*ranks, visible)))
    plan.gpu_variables.push_back(visible[position].variables);
  note_unknown_places(visible, messages);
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
  place.node.lists = plan_bound_ranks(*identity, request, place.node.topology, messages);
  if (options.gpus) take_gpu(place, options.timeout_seconds, messages);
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
