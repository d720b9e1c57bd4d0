#include <algorithm>

#include "base/format.hpp"
#include "bench/experiment.hpp"
#include "bench/model.hpp"
#include "bench/stream_options.hpp"
#include "memory/capacity.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/solver_run.hpp"

namespace numawise {
namespace {

constexpr std::array condition_names{"layers", "rows", "none"};

Error wrong_result(const std::string& variant) {
  return Error(variant + " failed its check, so its figures mean nothing", {}, status_finding);
}

/// Adds a table of what each cache keeps of `piece`, which is the grid or its block.
std::vector<LayerCondition> add_layer_conditions(Report& report, const GridSize& grid, const GridSize& piece,
                                                 const std::vector<CacheLevel>& caches,
                                                 bool has_nontemporal_stores) {
  const bool is_flat = grid.dimensions == 2;
  const std::uint64_t row_bytes = 2 * sizeof(double) * piece.sites[0];
  Fields needs{"Layer condition",
               {{"Two rows", text("2 x {} x 8 B = {}", piece.sites[0], size_text(row_bytes))}}};
  if (!is_flat)
    needs.rows.emplace_back("Two layers", text("2 x {} x {} x 8 B = {}", piece.sites[0], piece.sites[1],
                                               size_text(row_bytes * piece.sites[1])));
  Table table{{"Layer conditions"},
              {"Cache", "For a thread", "Keeps", "B an update", is_flat ? "Longest row" : "Rows in a block"}};
  std::vector<LayerCondition> conditions;
  Value::Array data;
  for (const CacheLevel& cache : caches) {
    const LayerCondition condition = conditions.emplace_back(
        layer_condition({grid.dimensions, piece.sites[0], piece.sites[1]}, cache.capacity_bytes));
    const double bytes = bytes_per_update(grid.dimensions, condition, has_nontemporal_stores);
    const std::uint64_t block = is_flat ? longest_block_row(cache.capacity_bytes)
                                        : largest_block_rows(grid.sites[0], cache.capacity_bytes);
    const char* kept = is_flat && condition == LayerCondition::layers
                           ? "rows"
                           : condition_names.at(static_cast<std::size_t>(condition));
    table.rows.push_back({cache.name, size_text(cache.capacity_bytes), kept, Cell::number(bytes), block});
    data.emplace_back(Value::Object{{"cache", cache.name},
                                    {"cache_bytes", cache.capacity_bytes},
                                    {"keeps", kept},
                                    {"traffic_bytes_per_update", bytes},
                                    {"largest_block", block}});
  }
  report.blocks = {
      Heading{"Layer conditions"}, needs, table,
      Paragraph{
          is_flat
              ? "A site is loaded once if two rows fit, which they do up to a length of cache / (2 x 8 B)."
              : text("A site is loaded once if two layers fit, which they do in a block of up to cache / (2 "
                     "x {} x 8 B) rows.",
                     grid.sites[0])}};
  report.data.emplace_back("layer_conditions", data);
  return conditions;
}

JacobiPlan requested_jacobi_plan(const Tool& tool, const std::vector<std::uint64_t>& cache_bytes,
                                 std::size_t cores) {
  const Arguments& arguments = tool.arguments();
  const GridSize grid = GridSize::parse(*arguments.value("jacobi"), "--jacobi");
  const std::optional<GridSize> block =
      arguments.has("block") ? std::optional(GridSize::parse(*arguments.value("block"), "--block"))
                             : std::nullopt;
  const std::string word = arguments.has("scheme") || !block
                               ? chosen_words(tool, "scheme", {"naive", "blocked", "nt"}).front()
                               : "blocked";
  const Scheme scheme = word == "naive" ? Scheme::naive
                        : word == "nt"  ? Scheme::nontemporal
                                        : Scheme::blocked;
  return plan_jacobi(grid, scheme, block, cache_bytes, cores).front();
}

}  // namespace

void check_subject(const Tool& tool) {
  if (tool.arguments().has("test")) kernel_subject(tool, {});
  if (tool.arguments().has("jacobi")) requested_jacobi_plan(tool, {}, 1);
}

ModelSubject kernel_subject(const Tool& tool, const ModelMachine& machine) {
  const std::string request = *tool.arguments().value("test");
  // A variant that is named need not run here, since the model may be of another machine.
  const CompiledKernel all = find_kernel(request);
  const auto named = std::ranges::find_if(
      all.variants, [&](const CompiledVariant& each) { return equal_ignoring_case(each.name, request); });
  const bool is_named = named != all.variants.end();
  CompiledKernel running = is_named && !tool.arguments().has("measure")
                               ? CompiledKernel{all.kernel, {*named}}
                               : select_variants(request, Stores::any, !is_named);
  const bool is_nontemporal = std::ranges::all_of(
      running.variants, [](const auto& each) { return each.variant.stores != StoreKind::regular; });
  std::erase_if(running.variants, [&](const auto& each) {
    return (each.variant.stores != StoreKind::regular) != is_nontemporal;
  });
  running.variants = {running.variants.back()};
  ModelSubject subject{
      model_of_kernel(all.kernel, is_named || is_nontemporal ? &running.variants.front().variant : nullptr)};
  subject.has_levels = !is_nontemporal;
  subject.measure = [&tool, &machine, running](const CpuList& cpus, std::uint64_t size_bytes) {
    StreamPlan plan = plan_stream(running, machine.chosen->topology, cpus, {}, size_bytes);
    check_stream_fits(plan);
    provide_code(plan.candidates);
    const StreamResult result =
        run_stream(plan, machine.chosen->topology, requested_sampling(tool, {.samples = 9}));
    if (!result.verified) throw wrong_result(result.variant.name);
    return ModelMeasurement{result.samples.rate(plan.work_per_sweep().updates).median, result.variant.name};
  };
  return subject;
}

ModelSubject jacobi_subject(const Tool& tool, const ModelMachine& machine) {
  const std::vector<std::uint64_t> sizes = capacities_of(machine.caches);
  const JacobiPlan plan = requested_jacobi_plan(tool, sizes, machine.figures.cores);
  const GridSize& grid = plan.grid;
  const Scheme scheme = plan.scheme;
  const std::string word = plan.scheme_name();
  if (sizes.empty())
    throw Error("the traffic of Jacobi depends on the caches, whose sizes are not known",
                "give --cache SIZE");

  ModelSubject subject{.loop = {}, .has_levels = false};
  const bool has_nontemporal_stores = scheme == Scheme::nontemporal;
  subject.loop = model_of_jacobi(
      grid.dimensions,
      add_layer_conditions(subject.preface, grid, plan.block, machine.caches, has_nontemporal_stores),
      has_nontemporal_stores);
  subject.loop.name += text(" {}, {}", grid.name(),
                            scheme == Scheme::naive && !tool.arguments().has("block")
                                ? word
                                : text("{} in blocks of {}", word, plan.block.name()));
  subject.preface.data.insert(subject.preface.data.end(),
                              {{"grid", grid.extents()}, {"scheme", word}, {"block", plan.block.extents()}});
  if (const std::uint64_t bytes = Jacobi::problem(plan).size_bytes;
      bytes / machine.figures.cores <= 2 * sizes.back())
    tool.warn(
        text("the grids take {} and fit the cache, but the models put them in memory", size_text(bytes)));
  subject.measure = [&tool, &machine, plan](const CpuList& cpus, std::uint64_t /*size_bytes*/) {
    const Problem problem = Jacobi::problem(plan);
    check_fits(problem.size_bytes, {});
    SolverPoint run{{{"jacobi", cpus}}};
    run_solver(problem, machine.chosen->topology,
               requested_sampling(tool, {.samples = 9, .total_seconds = 0.5}), run);
    if (run.has_failed()) throw wrong_result(plan.variant());
    return ModelMeasurement{run.updates_per_s->median, plan.variant()};
  };
  return subject;
}

}  // namespace numawise
