#include "solvers/jacobi_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "solvers/solver.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_blocks = std::size_t{1} << 22U;

/// The size of equal pieces that are no larger than `most`.
std::size_t even_piece(std::size_t count, std::size_t most) {
  return divided_up(count, divided_up(count, std::max<std::size_t>(most, 1)));
}

std::size_t whole_lines(std::size_t row_sites, std::size_t most) {
  return most >= row_sites ? row_sites
                           : divided_up(even_piece(row_sites, std::max<std::size_t>(most, 64)), 8) * 8;
}

/// With fewer rows than this, a block's edges cost much.
constexpr std::size_t usual_fewest_rows = 16;

/// Sizes the blocks for L2, or for the next larger cache if they would have too few rows.
GridSize spatial_block(const GridSize& grid, const std::vector<std::uint64_t>& caches, std::size_t threads,
                       std::size_t fewest_rows = usual_fewest_rows) {
  const auto [nx, ny, nz] = grid.sites;
  fewest_rows = std::min(ny, fewest_rows);
  std::size_t level = std::min<std::size_t>(1, caches.size() - 1);
  while (level + 1 < caches.size() && largest_block_rows(nx, caches[level]) < fewest_rows) ++level;
  const std::size_t x = whole_lines(nx, longest_block_row(caches[level]) / fewest_rows);
  const std::size_t y = even_piece(ny, largest_block_rows(x, caches[level]));
  // A block loads two layers that it does not update, so it should be long along z. But the schedules need
  // enough blocks to share out.
  const std::size_t per_layer = divided_up(nx, x) * divided_up(ny, y);
  const std::size_t share = divided_up(nz, threads);
  return {grid.dimensions, {x, y, even_piece(share, std::clamp<std::size_t>(share * per_layer / 64, 8, 64))}};
}

/// For a trial between `base` and blocks that suit another cache.
void add_other_blocks(const JacobiPlan& base, const std::vector<std::uint64_t>& caches, std::size_t threads,
                      std::vector<JacobiPlan>& plans) {
  const auto add = [&](const GridSize& block) {
    if (block.sites[1] == base.block.sites[1]) return;
    JacobiPlan plan = base;
    plan.block = block;
    plans.push_back(plan);
    if (base.scheme == Scheme::blocked) plans.emplace_back(plan).stores = RowStores::regular;
  };
  const auto [nx, ny, nz] = base.grid.sites;
  // Where the last cache holds whole layers, smaller blocks only break up the streams from memory.
  if (base.scheme == Scheme::blocked && largest_block_rows(nx, caches.back()) >= ny)
    add({3, {nx, ny, base.block.sites[2]}});
  // The last cache may be slow, or shared with others. Then a few long rows in L2 are better, despite their
  // edges.
  constexpr std::size_t fewest_rows = 4;
  add(spatial_block(base.grid, caches, threads, fewest_rows));
}

/// Blocks are as few as the threads allow, and cut along z as far as possible, which keeps their pages apart.
JacobiPlan with_temporal_blocks(JacobiPlan plan, const std::optional<GridSize>& block, std::size_t threads) {
  const auto [nx, ny, nz] = plan.grid.sites;
  std::size_t slabs = threads;
  while (ny > 1 && slabs > 1 &&
         (threads % slabs != 0 || (nz / slabs < 4 * plan.depth && ny * slabs / threads > nz / slabs)))
    --slabs;
  plan.block = block.value_or(
      GridSize{plan.grid.dimensions, {nx, divided_up(ny, threads / slabs), divided_up(nz, slabs)}});
  plan.block.sites[0] = nx;
  // The wedges between blocks must not meet.
  for (const std::size_t axis : {1, 2}) {
    if (plan.block.sites[axis] < plan.grid.sites[axis])
      plan.depth = std::min(plan.depth, plan.block.sites[axis] / 2 + 1);
  }
  return plan;
}

/// A wavefront keeps depth + 2 layers of the tile in each grid. Tiles are short along z, so that the rows
/// which one shares with the next are still in the last cache.
std::vector<JacobiPlan> temporal_plans(const JacobiPlan& base, const std::optional<GridSize>& block,
                                       const std::vector<std::uint64_t>& caches, std::size_t threads) {
  std::vector<JacobiPlan> plans;
  for (std::size_t level = std::min<std::size_t>(1, caches.size() - 1); level < caches.size(); ++level) {
    JacobiPlan plan = base;
    plan.depth = 8;
    plan.stores = RowStores::fetching_ahead;
    const std::size_t sites = caches[level] / (sizeof(double) * (plan.depth + 2));
    plan = with_temporal_blocks(plan, block, threads);
    const std::size_t x = whole_lines(
        plan.grid.sites[0], plan.grid.dimensions == 2 ? sites / 2 : std::max<std::size_t>(sites / 8, 1024));
    const std::size_t y = std::min(std::clamp<std::size_t>(sites / x, 8, 48), plan.grid.sites[1]);
    plan.tile = {plan.grid.dimensions, {x, y, y > 1 && y < 32 ? 32 : plan.block.sites[2] + 2 * plan.depth}};
    if (!plans.empty() && plans.back().tile.sites == plan.tile.sites) continue;
    const bool can_pair_sweeps = plan.grid.dimensions == 3 && x == plan.grid.sites[0] && plan.depth > 1;
    // In a tile of few rows, too many are left over for that to pay on every CPU.
    if (!can_pair_sweeps || y < 32) plans.push_back(plan);
    plan.stores = RowStores::two_sweeps;
    if (can_pair_sweeps) plans.push_back(plan);
  }
  return plans;
}

}  // namespace

GridSize GridSize::parse(std::string_view source, std::string_view what) {
  const std::string lowered = lower(source);
  std::vector<std::size_t> sizes;
  for (const std::string_view part : split(lowered, 'x'))
    sizes.push_back(to_unsigned(trim(part)).value_or(0));
  if (sizes.size() < 2 || sizes.size() > 3 || std::ranges::min(sizes) == 0) {
    throw Error(text("bad value {} for {}", quote(source), what),
                "give two or three numbers of sites, the fastest index first, as in 600x600x200");
  }
  const GridSize size{static_cast<int>(sizes.size()),
                      {sizes[0], sizes.size() == 3 ? sizes[1] : 1, sizes.back()}};
  if (size.count() > 0x1p48)
    throw Error(text("{} {} has more than 2^48 sites", what, quote(source)), "use a smaller size");
  return size;
}

std::vector<std::size_t> GridSize::extents() const {
  return dimensions == 2 ? std::vector{sites[0], sites[2]} : std::vector(sites.begin(), sites.end());
}

std::string extents_text(const std::vector<std::size_t>& extents) {
  std::vector<std::string> numbers;
  for (const std::size_t extent : extents) numbers.push_back(std::to_string(extent));
  return join(numbers, "x");
}

double GridSize::count() const {
  return static_cast<double>(sites[0]) * static_cast<double>(sites[1]) * static_cast<double>(sites[2]);
}

std::string JacobiPlan::variant() const {
  return text("{}_{}{}", scheme_name(), loops->suffix,
              stores == RowStores::prefetched   ? "_pf"
              : stores == RowStores::two_sweeps ? "_x2"
                                                : "");
}

std::size_t JacobiPlan::row_pitch() const {
  const std::size_t lines = divided_up(grid.sites[0] + 2, 8);
  return 8 * (lines % 64 == 0 ? lines + 1 : lines);  // Rows must not all start in one cache set.
}

std::size_t JacobiPlan::plane_pitch() const {
  return row_pitch() * (grid.dimensions == 2 ? 1 : grid.sites[1] + 2);
}
std::size_t JacobiPlan::grid_elements() const { return plane_pitch() * (grid.sites[2] + 2) + 8; }

std::vector<JacobiPlan> plan_jacobi(const GridSize& grid, Scheme scheme, const std::optional<GridSize>& block,
                                    const std::vector<std::uint64_t>& cache_bytes, std::size_t threads) {
  if (block && block->dimensions != grid.dimensions)
    throw Error(text("the block {} and the grid {} differ in dimensions", block->name(), grid.name()),
                "give --block as many numbers as the grid has");
  // Where the machine does not say, blocks for a small L2 do no harm.
  const std::vector<std::uint64_t> caches =
      cache_bytes.empty() ? std::vector<std::uint64_t>{1U << 17U} : cache_bytes;
  JacobiPlan base{grid, scheme, block.value_or(spatial_block(grid, caches, threads))};
  if (scheme == Scheme::naive && !block)
    base.block.sites = {grid.sites[0], grid.sites[1], grid.dimensions == 2 ? base.block.sites[2] : 1};
  double blocks = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    base.block.sites[axis] = std::min(base.block.sites[axis], grid.sites[axis]);
    blocks *= static_cast<double>(divided_up(grid.sites[axis], base.block.sites[axis]));
  }
  if (block && blocks > most_blocks)
    throw Error(text("the grid has more than {} blocks of {}", most_blocks, block->name()),
                "use larger ones");
  base.stores = scheme == Scheme::naive         ? RowStores::regular
                : scheme == Scheme::nontemporal ? RowStores::nontemporal
                                                : RowStores::prefetched;
  std::vector<JacobiPlan> plans;
  for (const VectorLoops& loops : vector_loops()) {
    // 256-bit vectors can beat 512-bit ones, which lower the clock and split unaligned loads. 128 bits never
    // do.
    if (!plans.empty() && (scheme == Scheme::naive || loops.suffix == "sse")) break;
    base.loops = &loops;
    if (scheme != Scheme::temporal) plans.push_back(base);
    // Some CPUs prefetch better on their own.
    if (scheme == Scheme::blocked) plans.emplace_back(base).stores = RowStores::regular;
    if (scheme == Scheme::temporal)
      std::ranges::copy(temporal_plans(base, block ? std::optional(base.block) : block, caches, threads),
                        std::back_inserter(plans));
  }
  if (!block && grid.dimensions == 3 && (scheme == Scheme::blocked || scheme == Scheme::nontemporal))
    add_other_blocks(base, caches, threads, plans);
  return plans;
}

double code_balance(const JacobiPlan& plan, std::uint64_t last_cache_bytes) {
  // Over several sweeps each grid is read once and written once.
  if (plan.depth > 1) return 4 * sizeof(double) / static_cast<double>(plan.depth);
  const GridSize& piece = plan.scheme == Scheme::temporal ? plan.tile : plan.block;
  const int dimensions = plan.grid.dimensions;
  return bytes_per_update(dimensions,
                          layer_condition({dimensions, piece.sites[0], piece.sites[1]}, last_cache_bytes),
                          plan.stores == RowStores::nontemporal);
}

}  // namespace numawise
