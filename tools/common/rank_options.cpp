#include "common/rank_options.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "affinity/gpus.hpp"
#include "affinity/launcher_binding.hpp"
#include "affinity/rendezvous.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "base/units.hpp"

namespace numawise {
namespace {

std::optional<std::size_t> given_local_size(const Tool& tool) {
  const std::optional<std::string> size = tool.arguments().value("local-size");
  return size ? std::optional(parse_count(*size, max_cpus, "--local-size")) : std::nullopt;
}

RankRequest rank_request(const Tool& tool) {
  RankRequest request{RankLayout::parse(*tool.arguments().value("ranks"))};
  request.oversubscribe = tool.arguments().has("oversubscribe");
  request.wanted_threads = openmp_threads(users_thread_counts(current_environment()));
  return request;
}

Topology topology_for_ranks(const Tool& tool, const RankLayout& layout) {
  TopologySource source = topology_source(tool);
  source.with_devices = tool.arguments().has("gpus") || upper(layout.source).find('G') != std::string::npos;
  Topology topology = load_topology(source);
  CpuSet left_out;
  const auto* form = std::get_if<RankLayout::PerDomain>(&layout.form);
  for (const Cpu& cpu : topology.cpus) {
    if (form != nullptr && form->letter == 'M' && cpu.allowed && cpu.numa == no_node) left_out.insert(cpu.id);
  }
  if (!left_out.empty())
    tool.note(
        text("CPUs {} belong to no NUMA node, so {} leaves them out", left_out.to_list(), layout.source));
  return topology;
}

std::optional<LauncherBinding> own_binding(const Tool& tool, const Topology& topology) {
  const std::optional<RankIdentity> identity = identify_rank(current_environment());
  if (!identity || topology_source(tool).is_hypothetical()) return std::nullopt;
  std::optional<LauncherBinding> binding = launcher_binding(*identity, topology);
  // Unbound ranks would all choose the same CPUs.
  if (binding && identity->local_size != 1U && !tool.arguments().has("ranks"))
    binding->remedy += ", and divide the node with pin --ranks auto";
  return binding;
}

/// Whether it runs without an error.
bool would_succeed(const std::function<void()>& attempt) {
  try {
    attempt();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Says so where the launcher's binding is why the layout does not fit, or why cores stay idle.
std::vector<CpuList> plan_bound_ranks(const Tool& tool, const RankIdentity& identity, RankRequest request,
                                      const Topology& topology) {
  CpuSet given;
  for (const CpuSet& mask : request.masks) given = given | mask;
  std::vector<CpuList> lists;
  try {
    lists = plan_ranks(request, topology);
  } catch (const Error& error) {
    const std::optional<LauncherBinding> binding = own_binding(tool, topology);
    if (!binding) throw;
    std::ranges::fill(request.masks, binding->unbound_cpus);
    if (!would_succeed([&] { plan_ranks(request, topology); })) throw;
    throw Error(error.what(), "or " + binding->remedy);
  }
  if (identity.local_rank != 0 || !std::holds_alternative<RankLayout::Automatic>(request.layout.form))
    return lists;
  const std::size_t fewest = std::ranges::min(lists, {}, &CpuList::size).size();
  if (request.wanted_threads > fewest && !request.oversubscribe)
    tool.note(text("OMP_NUM_THREADS asks for {} threads, which take turns on a rank's {}",
                   request.wanted_threads, count_of(fewest, "CPU")));
  if (const std::optional<LauncherBinding> binding = own_binding(tool, topology)) {
    const std::size_t used = topology.cores_of(given).size();
    const std::size_t all = topology.cores_of(binding->unbound_cpus).size();
    if (all / lists.size() > used / lists.size())
      tool.note(text("this node's ranks are bound to {} of {} cores; to use the others, {}", used, all,
                     binding->remedy));
  }
  return lists;
}

void note_unknown_places(const Tool& tool, const std::vector<OfferedGpu>& offer) {
  if (offer.size() > 1 && std::ranges::count(offer, "", &OfferedGpu::bus_id) > 0)
    tool.note("the GPUs are dealt out evenly, but the list of them does not show which is near which CPUs");
}

/// Ranks may have been given different GPUs, under the same numbers, so they tell each other.
void take_gpu(const Tool& tool, const RankPlace& place) {
  const std::vector<OfferedGpu> own = gpus_offered_here(place.node.topology, current_environment());
  std::vector<std::vector<OfferedGpu>> offers;
  for (const std::string& line :
       gather_lines(place.identity, "gpus", offer_line(own), rank_timeout_seconds(tool)))
    offers.push_back(parse_offer_line(line));
  const std::size_t rank = place.identity.local_rank;
  const OfferedGpu& gpu = own.at(plan_gpus(place.node.topology, place.node.lists, offers).at(rank));
  if (rank == 0) note_unknown_places(tool, own);
  for (const auto& [name, value] : gpu.variables) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) throw errno_error("cannot set " + name);
    tool.detail(text("{}={}", name, value));
  }
}

}  // namespace

void add_rank_options(Usage& usage) {
  usage.options.insert(usage.options.end(),
                       {{"", "ranks", "LAYOUT",
                         "under mpirun or srun, give each rank its own cores:\nauto; S:2:4 for 2 ranks of 4 "
                         "threads on each socket;\nor a list for each rank, as in 0-3_4-7"},
                        {"", "gpus", "", "and a GPU near it, from those of the job"},
                        {"", "local-size", "N", "the ranks on a node, where no launcher says"},
                        {"", "rank-timeout", "TIME",
                         "how long a node's ranks wait for each other at the\nstart (default: 10s)"}});
}

void check_rank_options(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  for (const char* option : {"cpus", "pin", "pid", "perfpid", "status"}) tool.allow_one_of({"ranks", option});
  tool.require("gpus", arguments.has("ranks"), "--ranks");
  const auto is_given = [&](const char* option) { return arguments.has(option); };
  const bool verifies =
      tool.name() == "pin" && !arguments.command.empty() &&
      std::ranges::any_of(std::array{"verify", "output", "json", "csv", "strict"}, is_given);
  for (const char* option : {"local-size", "rank-timeout"})
    tool.require(option, arguments.has("ranks") || verifies, "--ranks");
}

std::optional<RankIdentity> own_rank(const Tool& tool) {
  std::optional<RankIdentity> identity = identify_rank(current_environment());
  const std::optional<std::size_t> given = given_local_size(tool);
  if (identity && !identity->local_size) identity->local_size = given;
  if (identity && given && given != identity->local_size)
    throw Error(text("--local-size is {}, but {} has started {} here", *given, identity->launcher,
                     count_of(*identity->local_size, "rank")),
                "leave it out");
  return identity;
}

double rank_timeout_seconds(const Tool& tool) {
  return parse_seconds(tool.arguments().value("rank-timeout").value_or("10s"));
}

Value rank_value(const RankIdentity& identity) {
  return Value::Object{{"launcher", identity.launcher},
                       {"rank", identity.rank},
                       {"size", identity.size},
                       {"local_rank", identity.local_rank},
                       {"local_size", identity.local_size}};
}

NodePlan plan_unbound_ranks(const Tool& tool) {
  const std::optional<std::size_t> ranks = given_local_size(tool);
  if (!ranks) throw Error("a plan for ranks needs their number", "add --local-size N");
  RankRequest request = rank_request(tool);
  NodePlan plan{topology_for_ranks(tool, request.layout)};
  request.masks.assign(*ranks, plan.topology.allowed_cpus());
  plan.lists = plan_ranks(request, plan.topology);
  if (!tool.arguments().has("gpus")) return plan;
  const std::vector<OfferedGpu> offer = topology_source(tool).description
                                            ? gpus_offered_on(plan.topology)
                                            : gpus_offered_here(plan.topology, current_environment());
  for (const std::size_t position : plan_gpus(plan.topology, plan.lists, std::vector(*ranks, offer)))
    plan.gpu_variables.push_back(offer[position].variables);
  note_unknown_places(tool, offer);
  return plan;
}

RankPlace take_rank_place(const Tool& tool) {
  const std::optional<RankIdentity> identity = own_rank(tool);
  if (!identity)
    throw Error("--ranks finds no launcher's variables",
                text("start {} under mpirun or srun, or see the plan with pin -p", tool.name()));
  if (!identity->local_size)
    throw Error(text("{} does not say how many ranks are on this node", identity->launcher),
                "add --local-size N");
  if (identity->local_rank >= *identity->local_size || *identity->local_size > max_cpus) {
    throw Error(text("{} makes this local rank {} of {}", identity->launcher, identity->local_rank,
                     *identity->local_size),
                "a node can have 1 to 8192 ranks, counted from 0");
  }
  const double seconds = rank_timeout_seconds(tool);
  RankRequest request = rank_request(tool);
  RankPlace place{*identity, {topology_for_ranks(tool, request.layout)}};
  // The meeting comes after all that could fail on one rank alone.
  request.masks = gather_sets(*identity, "masks", own_affinity(), seconds);
  place.node.lists = plan_bound_ranks(tool, *identity, request, place.node.topology);
  if (tool.arguments().has("gpus")) take_gpu(tool, place);
  return place;
}

std::string unbinding_advice(const Tool& tool, const Topology& topology) {
  const std::optional<LauncherBinding> binding = own_binding(tool, topology);
  if (!binding) return "";
  const std::size_t ranks = std::max<std::size_t>(own_rank(tool)->local_size.value_or(1), 1);
  return binding->unbound_cpus.size() / ranks > topology.allowed_cpus().size() ||
                 topology.cores_of(binding->unbound_cpus).size() / ranks >
                     topology.cores_of(topology.allowed_cpus()).size()
             ? binding->remedy
             : "";
}

CpuSelection select_cpus_advising(const Tool& tool, const CpuExpression& expression,
                                  const Topology& topology) {
  const bool oversubscribe = tool.arguments().has("oversubscribe");
  try {
    return select_cpus(expression, topology, oversubscribe);
  } catch (const Error& error) {
    const std::optional<LauncherBinding> binding = own_binding(tool, topology);
    if (!binding) throw;
    Topology unbound = topology;
    for (Cpu& cpu : unbound.cpus) cpu.allowed = binding->unbound_cpus.contains(cpu.id);
    if (!would_succeed([&] { select_cpus(expression, unbound, oversubscribe); })) throw;
    throw Error(error.what(), "or " + binding->remedy);
  }
}

}  // namespace numawise
