#include "model/modelled_loop.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "measure/stream_point.hpp"
#include "memory/capacity.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/solver_run.hpp"

namespace numawise {
namespace {

ModelledLoop kernel_loop(const std::string& name, bool is_measured) {
  // A variant that is named need not run here, since the model may be of another machine.
  const CompiledKernel all = find_kernel(name);
  const auto named = std::ranges::find_if(
      all.variants, [&](const CompiledVariant& each) { return equal_ignoring_case(each.name, name); });
  const bool is_named = named != all.variants.end();
  CompiledKernel running = is_named && !is_measured ? CompiledKernel{all.kernel, {*named}}
                                                    : select_variants(name, Stores::any, !is_named);
  const bool is_nontemporal = std::ranges::all_of(
      running.variants, [](const auto& each) { return each.variant.stores != StoreKind::regular; });
  std::erase_if(running.variants, [&](const auto& each) {
    return (each.variant.stores != StoreKind::regular) != is_nontemporal;
  });
  running.variants = {running.as_compiled()};
  const Variant* variant = is_named || is_nontemporal ? &running.variants.front().variant : nullptr;
  return {model_of_kernel(all.kernel, variant), running};
}

JacobiPlan jacobi_to_model(const LoopRequest& request, const MachineModel& machine) {
  const Scheme scheme = request.scheme.value_or(request.block ? Scheme::blocked : Scheme::naive);
  JacobiPlan plan =
      plan_jacobi(*request.grid, scheme, request.block, capacities_of(machine.caches), machine.cores).front();
  if (plan.stores == RowStores::prefetched)
    plan.stores = RowStores::regular;  // The models are of plain loops.
  return plan;
}

ModelledLoop jacobi_loop(const JacobiPlan& plan, const std::vector<CacheLevel>& caches, bool names_block) {
  constexpr std::array condition_names{"layers", "rows", "none"};
  const int dimensions = plan.grid.dimensions;
  const bool is_flat = dimensions == 2;
  const bool is_nontemporal = plan.scheme == Scheme::nontemporal;
  std::vector<LayerCondition> conditions;
  std::vector<CacheUse> uses;
  for (const CacheLevel& cache : caches) {
    const LayerCondition condition = conditions.emplace_back(
        layer_condition({dimensions, plan.block.sites[0], plan.block.sites[1]}, cache.capacity_bytes));
    uses.push_back({cache,
                    is_flat && condition == LayerCondition::layers
                        ? "rows"
                        : condition_names.at(static_cast<std::size_t>(condition)),
                    bytes_per_update(dimensions, condition, is_nontemporal),
                    is_flat ? longest_block_row(cache.capacity_bytes)
                            : largest_block_rows(plan.grid.sites[0], cache.capacity_bytes)});
  }
  ModelledLoop loop{model_of_jacobi(dimensions, conditions, is_nontemporal), {}, plan, uses};
  loop.name += text(" {}, {}", plan.grid.name(), plan.scheme_name());
  if (names_block || plan.scheme != Scheme::naive) loop.name += " in blocks of " + plan.block.name();
  return loop;
}

/// Jacobi has the size of its grid, whatever `size_bytes` is.
PlannedPoint plan_loop_point(const ModelledLoop& loop, const Topology& topology, const CpuList& cpus,
                             const std::string& level, std::uint64_t size_bytes) {
  const std::string label = text("{}, {}", level, count_of(cpus.size(), "core"));
  StreamPoint planned{{{loop.name, cpus, label}}};
  planned.level = level;
  if (loop.kernel)
    return plan_stream_point(label, plan_stream(*loop.kernel, topology, cpus, {}, size_bytes), topology,
                             planned);
  return plan_point(label, planned,
                    [&topology, jacobi = *loop.jacobi](StreamPoint& point, const Sampling& sampling) {
                      const Problem problem = Jacobi::problem(jacobi);
                      check_fits(problem.size_bytes, {});
                      SolverPoint run{{{point.name, point.cpus, point.label}}};
                      run_solver(problem, topology, sampling, run);
                      static_cast<Point&>(point) = run;
                      point.variant = jacobi.variant();
                      point.updates_per_s = run.updates_per_s;
                    });
}

}  // namespace

void check_loop(const LoopRequest& request) {
  if (request.kernel) {
    kernel_loop(*request.kernel, request.is_measured);
  } else if (request.grid) {
    jacobi_to_model(request, {});
  } else {
    throw Error("no loop to model", "give -t KERNEL or --jacobi GRID");
  }
}

ModelledLoop model_loop(const LoopRequest& request, const MachineModel& machine, const Messages& messages) {
  if (request.kernel) return kernel_loop(*request.kernel, request.is_measured);
  if (machine.caches.empty())
    throw Error("the traffic of Jacobi depends on the caches, whose sizes are not known",
                "give --cache SIZE");
  const JacobiPlan plan = jacobi_to_model(request, machine);
  const std::uint64_t bytes = Jacobi::problem(plan).size_bytes;
  if (bytes / machine.cores <= 2 * machine.caches.back().capacity_bytes)
    messages.warn(
        text("the grids take {} and fit the cache, but the models put them in memory", size_text(bytes)));
  return jacobi_loop(plan, machine.caches, request.block.has_value());
}

BenchPlan plan_loop_rates(const ModelledLoop& loop, const BenchSetup& setup) {
  const Topology& topology = setup.topology;
  const CpuList first{setup.cpus.front()};
  BenchPlan plan;
  const std::vector<CacheLevel> levels = cache_levels(topology, first);
  for (std::size_t i = 0; i < levels.size() && loop.kernel && !loop.bypasses_caches; ++i) {
    if (const auto size = size_inside(levels, i))
      plan.points.push_back(plan_loop_point(loop, topology, first, levels[i].name, *size));
  }
  const auto add_team = [&](const CpuList& team) {
    plan.points.push_back(
        plan_loop_point(loop, topology, team, memory_level, beyond_caches_bytes(topology, team)));
  };
  CpuList domain = setup.cpus;
  std::erase_if(domain, [&](int cpu) { return topology.cpu(cpu).numa != topology.cpu(first.front()).numa; });
  for (const std::size_t count : thread_counts(domain.size(), 2))
    add_team({domain.begin(), domain.begin() + static_cast<std::ptrdiff_t>(count)});
  if (setup.cpus.size() > domain.size()) add_team(setup.cpus);
  return plan;
}

LoopRates loop_rates(const BenchResults& results, const Topology& topology) {
  LoopRates rates{read_machine_settings(topology)};
  for (const StreamPoint& point : from_value<std::vector<StreamPoint>>(results.points)) {
    const std::optional<Summary> rate = point.usable(point.updates_per_s);
    rates.variant = point.variant;
    if (rate && point.cpus.size() == 1) rates.by_level[point.level] = rate->median;
    if (rate && point.level == memory_level) rates.by_cores[point.cpus.size()] = rate->median;
  }
  return rates;
}

}  // namespace numawise
