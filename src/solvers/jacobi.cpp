// The initial values are a plane plus the smoothest and nearly the roughest wave that fit the grid. Sweeps
// keep the plane and scale each wave by a known factor, so the result of any number of them can be checked at
// every site without a third grid. The rough wave changes sign with each sweep, which shows up a missed
// update.

#include "solvers/jacobi.hpp"

#include <cmath>
#include <numbers>

#include "base/format.hpp"

namespace numawise {
namespace {

constexpr std::ptrdiff_t signed_size(std::size_t size) { return static_cast<std::ptrdiff_t>(size); }

}  // namespace

Jacobi::Jacobi(const JacobiPlan& plan, SolverMemory& memory)
    : plan_(plan),
      y_pitch_(plan.grid.dimensions == 2 ? 0 : signed_size(plan.row_pitch())),
      z_pitch_(signed_size(plan.plane_pitch())),
      update_(plan.loops->jacobi(plan.grid.dimensions, plan.stores == RowStores::two_sweeps
                                                           ? RowStores::fetching_ahead
                                                           : plan.stores)),
      update_twice_(plan.stores == RowStores::two_sweeps ? plan.loops->jacobi(3, plan.stores) : nullptr) {
  // The first updated site of each row starts a cache line.
  for (double*& grid : grids_) grid = memory.allocate<double>(plan.grid_elements()) + 7;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t sites = plan.grid.sites[axis];
    const std::array<std::size_t, 2> half_periods{1, sites - std::min(axis, sites - 1)};
    for (std::size_t wave = 0; wave < 2; ++wave) {
      const double unit = std::numbers::pi / static_cast<double>(sites + 1);
      for (std::size_t i = 0; i < sites + 2; ++i)
        waves_[wave].along[axis].push_back(
            std::sin(unit * static_cast<double>(i * half_periods[wave] % (2 * sites + 2))));
      // The y axis of two dimensions has one site, and so adds nothing.
      waves_[wave].decay += std::cos(unit * static_cast<double>(half_periods[wave])) / plan.grid.dimensions;
    }
  }
  const auto [x, y, z] = plan.block.sites;
  const std::array counts{divided_up(plan.grid.sites[2], z), divided_up(plan.grid.sites[1], y),
                          divided_up(plan.grid.sites[0], x)};
  const bool is_flat = plan.grid.dimensions == 2;
  add_loop(
      {counts, Pattern::array(
                   site(0, 0, 0, 0), sizeof(double),
                   {plan.grid.sites[2] + 2, plan.plane_pitch() / plan.row_pitch(), plan.row_pitch()},
                   text("1^{},{}^{},1^{}", z, is_flat ? 0 : 1, y, x),
                   {{0, signed_size(counts[0])}, {0, signed_size(counts[1])}, {0, signed_size(counts[2])}})});
  initialisation_ = add_phase({0, [this](std::size_t block) { initialise(block); }});
}

Problem Jacobi::problem(const JacobiPlan& plan) {
  return {"jacobi",          2 * sizeof(double) * plan.grid_elements(),
          plan.grid.count(), 2 * plan.grid.dimensions * plan.grid.count(),
          plan.depth,        [plan](SolverMemory& memory) { return std::make_unique<Jacobi>(plan, memory); }};
}

Script Jacobi::set_up() {
  sweeps_ = 0;
  return {{initialisation_}};
}

Script Jacobi::advance(std::size_t steps) {
  Script script;
  const auto append = [&](std::vector<const Phase*>& phases, std::size_t depth) {
    std::ranges::copy(phases_of({sweeps_ % 2, signed_size(depth)}), std::back_inserter(phases));
    sweeps_ += depth;
  };
  const std::size_t goal = sweeps_ + steps;
  for (std::size_t odd = steps % (2 * plan_.depth); odd > 0; odd -= std::min(odd, plan_.depth))
    append(script.opening, std::min(odd, plan_.depth));
  script.repeats = steps / (2 * plan_.depth);
  for (int pass = 0; pass < 2 && script.repeats > 0; ++pass) append(script.cycle, plan_.depth);
  sweeps_ = goal;
  return script;
}

/// In a pass of several sweeps, a block shrinks by one site in each sweep on the sides where it has
/// neighbours. Later phases update the wedge-shaped gaps: first those along one axis, then those where two
/// gaps cross.
const std::vector<const Phase*>& Jacobi::phases_of(Pass pass) {
  std::vector<const Phase*>& phases = passes_[{pass.source, pass.depth}];
  if (!phases.empty()) return phases;
  const std::array<std::size_t, 3>& counts = loops().front().counts;
  const unsigned cut_axes = pass.depth == 1 ? 0 : (counts[1] > 1 ? 2U : 0U) | (counts[0] > 1 ? 4U : 0U);
  for (const unsigned wedges : {0U, 2U, 4U, 6U}) {
    if ((wedges & ~cut_axes) != 0) continue;
    const auto run = [=, this](std::size_t block) {
      pass.depth == 1 ? sweep(box_of(block, 0), pass.source) : sweep_skewed(box_of(block, wedges), pass);
    };
    const auto accesses = [=, this](std::size_t block, const AccessSink& sink) {
      list_accesses(box_of(block, wedges), pass, sink);
    };
    Phase phase{0, run, accesses};
    // The other schemes keep their barriers, as in the loops that they are compared with.
    if (plan_.scheme == Scheme::temporal)
      phase.reach = {{(wedges & 4U) != 0 ? 0U : 1U, (wedges & 2U) != 0 ? 0U : 1U, 1U}};
    phases.push_back(add_phase(std::move(phase)));
  }
  return phases;
}

Jacobi::Box Jacobi::box_of(std::size_t block, unsigned wedge_axes) const {
  Box box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t count = loops().front().counts[2 - axis];
    const std::size_t position = block % count;
    block /= count;
    const std::ptrdiff_t limit = signed_size(plan_.grid.sites[axis]) + 1;
    const std::ptrdiff_t begin = 1 + signed_size(position * plan_.block.sites[axis]);
    const std::ptrdiff_t inward = position > 0 ? 1 : 0;
    const bool is_wedge = (wedge_axes >> axis & 1U) != 0;
    box[axis] = is_wedge ? Stretch{begin, begin, -inward, inward, limit}
                         : Stretch{begin, std::min(begin + signed_size(plan_.block.sites[axis]), limit),
                                   inward, position + 1 < count ? -1 : 0, limit};
  }
  return box;
}

void Jacobi::sweep(const Box& box, std::size_t source) const {
  const Stretch &x = box[0], &y = box[1], &z = box[2];
  const auto length = [](const Stretch& stretch) {
    return static_cast<std::size_t>(stretch.end - stretch.begin);
  };
  const auto update_from = [&](std::ptrdiff_t plane, std::size_t rows, std::ptrdiff_t pitch) {
    update_({site(1 - source, x.begin, y.begin, plane), site(source, x.begin, y.begin, plane), length(x),
             rows, pitch, z_pitch_});
  };
  if (plan_.grid.dimensions == 2) update_from(z.begin, length(z), z_pitch_);
  for (std::ptrdiff_t plane = z.begin; plane < z.end && plan_.grid.dimensions == 3; ++plane)
    update_from(plane, length(y), y_pitch_);
  if (plan_.stores == RowStores::nontemporal) finish_streaming();
}

/// Each sweep lags one site behind the one before it along every axis. So it finds its inputs ready, and what
/// it overwrites is no longer needed.
void Jacobi::sweep_skewed(const Box& box, Pass pass) const {
  const auto& [x, y, z] = box;
  const std::ptrdiff_t last = pass.depth - 1;
  const std::ptrdiff_t y_end = plan_.grid.dimensions == 3 ? y.end_at(last) + last : y.end;
  const std::ptrdiff_t z_end = z.end_at(last) + last;
  const std::ptrdiff_t tile_x = signed_size(plan_.tile.sites[0]) + (has_whole_rows() ? last : 0);
  const std::ptrdiff_t tile_y = signed_size(plan_.tile.sites[1]);
  const std::ptrdiff_t tile_z = signed_size(plan_.tile.sites[2]);
  for (std::ptrdiff_t z0 = z.begin; z0 < z_end; z0 += tile_z) {
    for (std::ptrdiff_t y0 = y.begin; y0 < y_end; y0 += tile_y) {
      for (std::ptrdiff_t x0 = x.begin; x0 < x.end + last; x0 += tile_x) {
        for (std::ptrdiff_t front = z0; front < std::min(z0 + tile_z, z_end); ++front)
          sweep_front(box, pass, {x0, y0, front}, {tile_x, tile_y});
      }
    }
  }
}

/// Only the first sweep needs data from memory. Each sweep prefetches a part of that for the next front, so
/// that loading and computing overlap.
void Jacobi::sweep_front(const Box& box, Pass pass, std::array<std::ptrdiff_t, 3> corner,
                         std::array<std::ptrdiff_t, 2> tile) const {
  const auto& [x, y, z] = box;
  const std::ptrdiff_t x0 = corner[0], y0 = corner[1], front = corner[2];
  const std::ptrdiff_t y_lag = plan_.grid.dimensions == 3 ? 1 : 0;
  const std::ptrdiff_t stride = update_twice_ != nullptr && has_whole_rows() ? 2 : 1;
  const std::ptrdiff_t shares = ((pass.depth + stride - 1) / stride + 1) / 2;
  const bool fetches =
      front + 2 <= z.limit && y0 < y.limit && x0 < x.limit && (y_lag == 0 || has_whole_rows());
  const std::ptrdiff_t new_sites =
      y_lag == 0 ? std::min(tile[0], x.limit - x0) : std::min(tile[1] + 2, y.limit - y0) * y_pitch_;
  using Rows = std::pair<std::ptrdiff_t, std::ptrdiff_t>;
  const auto rows_in = [&](std::ptrdiff_t sweep) {
    if (sweep >= pass.depth || front - sweep < box[2].begin_at(sweep) ||
        front - sweep >= box[2].end_at(sweep))
      return Rows();
    return Rows(std::max(y0 - sweep * y_lag, box[1].begin_at(sweep)),
                std::min(y0 + tile[1] - sweep * y_lag, box[1].end_at(sweep)));
  };
  const auto run = [&](auto* update, std::ptrdiff_t sweep, Rows rows, bool is_fetching) {
    const std::ptrdiff_t x_begin = std::max(x0 - sweep, box[0].begin);
    const std::ptrdiff_t sites = std::min(x0 + tile[0] - sweep, box[0].end) - x_begin;
    const std::ptrdiff_t count = rows.second - rows.first;
    if (sites <= 0 || count <= 0) return;
    const std::size_t from = (pass.source + static_cast<std::size_t>(sweep)) % 2;
    JacobiRows work{site(1 - from, x_begin, rows.first, front - sweep),
                    site(from, x_begin, rows.first, front - sweep),
                    static_cast<std::size_t>(sites),
                    static_cast<std::size_t>(count),
                    y_lag == 1 ? y_pitch_ : z_pitch_,
                    z_pitch_};
    work.ahead = work.from;
    if (is_fetching) {
      const std::ptrdiff_t is_for_target = sweep / stride / shares;
      work.ahead = site((pass.source + static_cast<std::size_t>(is_for_target)) % 2, x0, y0 - y_lag,
                        front + 2 - is_for_target) +
                   new_sites * (sweep / stride % shares) / shares;
      work.ahead_step_bytes = static_cast<std::size_t>(
          std::min<std::ptrdiff_t>(64, 64 * new_sites / (shares * sites * count) + 1));
    }
    update(work);
  };
  for (std::ptrdiff_t sweep = 0; sweep < pass.depth; sweep += stride) {
    const Rows first = rows_in(sweep);
    const Rows second = stride == 2 ? rows_in(sweep + 1) : Rows();
    Rows both(std::max(first.first, second.first), std::min(first.second, second.second));
    if (both.first >= both.second) {
      run(update_, sweep, first, fetches);
      run(update_, sweep + 1, second, false);
      continue;
    }
    run(update_, sweep, {first.first, both.first}, false);
    run(update_, sweep + 1, {second.first, both.first}, false);
    run(update_twice_, sweep, both, fetches);
    run(update_, sweep, {both.second, first.second}, false);
    run(update_, sweep + 1, {both.second, second.second}, false);
  }
}

void Jacobi::list_accesses(const Box& box, Pass pass, const AccessSink& sink) const {
  const auto& [x, y, z] = box;
  for (std::ptrdiff_t sweep = 0; sweep < pass.depth; ++sweep) {
    if (y.begin_at(sweep) >= y.end_at(sweep) || z.begin_at(sweep) >= z.end_at(sweep)) continue;
    for (const std::ptrdiff_t halo : {1, 0}) {
      const std::size_t grid = (pass.source + static_cast<std::size_t>(sweep + 1 - halo)) % 2;
      const std::ptrdiff_t y_halo = plan_.grid.dimensions == 3 ? halo : 0;
      const std::ptrdiff_t first_row = y.begin_at(sweep) - y_halo;
      const std::ptrdiff_t rows = y.end_at(sweep) + y_halo - first_row;
      const std::ptrdiff_t at_once = x.begin == 1 && x.end == x.limit ? rows : 1;
      const auto sites = static_cast<std::size_t>((at_once - 1) * y_pitch_ + x.end - x.begin + 2 * halo);
      for (std::ptrdiff_t plane = z.begin_at(sweep) - halo; plane < z.end_at(sweep) + halo; ++plane) {
        for (std::ptrdiff_t row = 0; row < rows; row += at_once)
          sink(site(grid, x.begin - halo, first_row + row, plane), sites * sizeof(double), 1);
      }
    }
  }
}

std::array<double, 2> Jacobi::amplitudes() const {
  const auto sweeps = static_cast<double>(sweeps_);
  return {std::pow(waves_[0].decay, sweeps), std::pow(waves_[1].decay, sweeps)};
}

void Jacobi::exact_row(std::array<double, 2> amplitudes, std::ptrdiff_t y, std::ptrdiff_t z,
                       std::ptrdiff_t x_begin, std::span<double> row) const {
  const auto slope = [&](std::size_t axis) { return 1 / static_cast<double>(plan_.grid.sites[axis] + 1); };
  const double x_slope = slope(0);
  const double base = 4 + static_cast<double>(y) * slope(1) + static_cast<double>(z) * slope(2);
  for (std::size_t wave = 0; wave < 2; ++wave)
    amplitudes[wave] *= waves_[wave].along[1].begin()[y] * waves_[wave].along[2].begin()[z];
  const double* smooth = waves_[0].along[0].data();
  const double* rough = waves_[1].along[0].data();
  std::ptrdiff_t x = x_begin;
  for (double& value : row) {
    value = base + static_cast<double>(x) * x_slope + amplitudes[0] * smooth[x] + amplitudes[1] * rough[x];
    ++x;
  }
}

void Jacobi::initialise(std::size_t block) const {
  Box box = box_of(block, 0);
  for (Stretch& stretch : box) {
    if (&stretch == &box[1] && plan_.grid.dimensions == 2) continue;
    stretch.begin -= stretch.begin == 1 ? 1 : 0;
    stretch.end += stretch.end == stretch.limit ? 1 : 0;
  }
  const auto& [x, y, z] = box;
  for (std::ptrdiff_t plane = z.begin; plane < z.end; ++plane) {
    for (std::ptrdiff_t row = y.begin; row < y.end; ++row) {
      const std::span values(site(0, x.begin, row, plane), site(0, x.end, row, plane));
      exact_row({1, 1}, row, plane, x.begin, values);
      std::ranges::copy(values, site(1, x.begin, row, plane));
    }
  }
}

bool Jacobi::is_exact() const {
  const double tolerance = 1e-12 + 1e-14 * static_cast<double>(sweeps_);
  const std::array<double, 2> now = amplitudes();
  std::vector<double> exact(plan_.grid.sites[0]);
  std::size_t wrong = 0;
  for (std::ptrdiff_t z = 1; z <= signed_size(plan_.grid.sites[2]); ++z) {
    for (std::ptrdiff_t y = 1; y <= signed_size(plan_.grid.sites[1]); ++y) {
      exact_row(now, y, z, 1, exact);
      const double* row = site(sweeps_ % 2, 1, y, z);
      for (std::size_t x = 0; x < exact.size(); ++x)
        wrong += std::abs(row[x] - exact[x]) <= tolerance ? 0 : 1;
    }
  }
  return wrong == 0;
}

bool Jacobi::verify(const Rerun& rerun) {
  if (!is_exact()) return false;
  if (std::abs(amplitudes()[1]) > 1e-3) return true;
  // On a small grid the waves have died out, and doing nothing would now pass.
  rerun(plan_.depth + 1, false);
  return is_exact();
}

}  // namespace numawise
