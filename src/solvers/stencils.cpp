#include "solvers/stencils.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "solvers/stencil_base.hpp"

namespace numawise {
namespace stencils {
namespace {

class RedBlack : public Stencil {
 public:
  RedBlack(Index columns, Index rows, SolverMemory& memory, std::size_t threads) : Stencil(memory, threads) {
    solution_ = add_field(columns, rows, false);
    add_red_black(solution_, {});
  }

 private:
  /// The colour that came last satisfies the equation.
  [[nodiscard]] bool is_consistent() const override {
    const Field& u = solution_;
    const auto is_off = [&](double value, Index x, Index y) {
      return (x + y) % 2 == 1 &&
             !(std::abs(4 * value - (u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x])) < 1e-13);
    };
    return u.sum(is_off) == 0 && error_ratio() < 1;
  }
};

constexpr Index coarser(Index sites) { return sites / 2; }
constexpr double coarser_gap(Index sites, double gap) { return (static_cast<double>(sites % 2) + gap) / 2; }
constexpr bool can_coarsen(Index columns, Index rows) { return std::min(columns, rows) >= 3; }

/// V-cycles for the Poisson equation. Coarse site i lies on fine site 2 i + 1.
class Multigrid : public Stencil {
 public:
  Multigrid(Index columns, Index rows, SolverMemory& memory, std::size_t threads) : Stencil(memory, threads) {
    solution_ = add_field(columns, rows, false);
    add_cycle(solution_, {});
  }

 private:
  void add_cycle(const Field& u, const Field& right) {
    add_red_black(u, right);
    if (can_coarsen(u.columns, u.rows)) {
      const Field residual = add_field(u.columns, u.rows, true);
      Field correction = add_field(coarser(u.columns), coarser(u.rows), true);
      correction.column_gap = coarser_gap(u.columns, u.column_gap);
      correction.row_gap = coarser_gap(u.rows, u.row_gap);
      const Field coarse_right = add_field(correction.columns, correction.rows, true);
      add_residual(u, right, residual);
      add_restriction(residual, coarse_right, correction);
      add_cycle(correction, coarse_right);
      add_prolongation(correction, u);
    }
    add_red_black(u, right);
  }

  void add_residual(const Field& u, const Field& right, const Field& residual) {
    const auto work = [=](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        for (Index x = 0; x < u.columns; ++x)
          residual[y][x] = (right.origin != nullptr ? right[y][x] : 0) + neighbours(&u[y][x], u.pitch()) -
                           u.diagonal(x, y) * u[y][x];
      }
    };
    step_.push_back(over_rows(u, work, [=](Index begin, Index end, const AccessSink& sink) {
      u.list(sink, begin - 1, end + 1);
      residual.list(sink, begin, end);
      if (right.origin != nullptr) right.list(sink, begin, end);
    }));
  }

  /// Full weighting, times four for the doubled spacing.
  void add_restriction(const Field& fine, const Field& right, const Field& correction) {
    const auto work = [=](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        for (Index x = 0; x < right.columns; ++x) {
          const auto along = [&](Index row) {
            return fine[row][2 * x + 1] + 0.5 * (fine[row][2 * x] + fine[row][2 * x + 2]);
          };
          right[y][x] = along(2 * y + 1) + 0.5 * (along(2 * y) + along(2 * y + 2));
          correction[y][x] = 0;
        }
      }
    };
    step_.push_back(over_rows(right, work, [=](Index begin, Index end, const AccessSink& sink) {
      fine.list(sink, 2 * begin, 2 * end + 1);
      right.list(sink, begin, end);
      correction.list(sink, begin, end);
    }));
  }

  void add_prolongation(const Field& coarse, const Field& u) {
    const auto work = [=](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        const double* below = coarse[(y + 1) / 2 - 1];
        const double* above = coarse[y / 2];
        for (Index x = 0; x < u.columns; ++x)
          u[y][x] += 0.25 * (below[(x + 1) / 2 - 1] + below[x / 2] + above[(x + 1) / 2 - 1] + above[x / 2]);
      }
    };
    step_.push_back(over_rows(u, work, [=](Index begin, Index end, const AccessSink& sink) {
      coarse.list(sink, (begin + 1) / 2 - 1, (end - 1) / 2 + 1);
      u.list(sink, begin, end, 2);
    }));
  }

  /// Smoothing alone would leave nearly all of the error on a large grid.
  [[nodiscard]] bool is_consistent() const override { return error_ratio() < 0.02; }
};

/// The Walsh-Hadamard transform of every column. Rows pair up at twice the distance in each phase; a row
/// whose partner would lie outside stays as it is.
class Butterfly : public Stencil {
 public:
  Butterfly(Index columns, Index rows, SolverMemory& memory, std::size_t threads) : Stencil(memory, threads) {
    solution_ = add_field(columns, rows, false);
    Field from = solution_;
    Field to = add_field(columns, rows, true);
    for (Index phase = 0; phase < phases(rows); ++phase, std::swap(from, to))
      add_exchange(from, to, Index{1} << phase);
  }

  /// An even number, so that the result ends where the input was.
  static Index phases(Index rows) {
    return (static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(std::max<Index>(rows - 1, 1)))) +
            1) /
           2 * 2;
  }

 private:
  void add_exchange(const Field& from, const Field& to, Index distance) {
    const auto work = [=](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        const bool has_partner = (y ^ distance) < from.rows;
        const double cross = has_partner ? 1 / std::numbers::sqrt2 : 0;
        const double own = !has_partner ? 1 : (y & distance) == 0 ? cross : -cross;
        const double* partner = from[has_partner ? y ^ distance : y];
        const double* in = from[y];
        double* out = to[y];
        const Index columns = from.columns;
#pragma omp simd
        for (Index x = 0; x < columns; ++x) out[x] = own * in[x] + cross * partner[x];
      }
    };
    step_.push_back(over_rows(from, work, [=](Index begin, Index end, const AccessSink& sink) {
      from.list(sink, begin, end);
      to.list(sink, begin, end);
      for (Index y = begin; y < end; ++y) {
        if ((y ^ distance) < from.rows) from.list(sink, y ^ distance, (y ^ distance) + 1);
      }
    }));
  }

  /// The transform is orthogonal.
  [[nodiscard]] bool is_consistent() const override {
    const Field& u = solution_;
    const double at_start =
        u.sum([&](double, Index x, Index y) { return u.initial(x, y) * u.initial(x, y); });
    return std::abs(u.sum([](double value, Index, Index) { return value * value; }) / at_start - 1) < 1e-6;
  }
};

/// Jacobi sweeps in which an input field says for each site whether it also looks two sites away.
class VariableNeighbourhood : public Stencil {
 public:
  VariableNeighbourhood(Index columns, Index rows, SolverMemory& memory, std::size_t threads)
      : Stencil(memory, threads) {
    solution_ = add_field(columns, rows, false);
    other_ = add_field(columns, rows, false);
    material_ = add_field(columns, rows, false);
    add_sweep(solution_, other_);
    add_sweep(other_, solution_);
  }

 private:
  static bool is_wide(double material) { return material > 4; }

  void add_sweep(const Field& from, const Field& to) {
    const auto work = [=, material = material_](Index begin, Index end) {
      for (Index y = begin; y < end; ++y) {
        const double* in = from[y];
        const double* kinds = material[y];
        double* out = to[y];
        const Index pitch = from.pitch();
        const Index columns = from.columns;
#pragma omp simd
        for (Index x = 0; x < columns; ++x) {
          const double near = neighbours(in + x, pitch);
          const double far = neighbours(in + x, pitch, 2);
          out[x] = 0.125 * (near + (is_wide(kinds[x]) ? far : near));
        }
      }
    };
    step_.push_back(
        over_rows(from, work, [=, material = material_](Index begin, Index end, const AccessSink& sink) {
          from.list(sink, begin - 2, end + 2);
          material.list(sink, begin, end);
          to.list(sink, begin, end);
        }));
  }

  /// Each site is the mean of its neighbourhood in the sweep before.
  [[nodiscard]] bool is_consistent() const override {
    const auto is_off = [&](double value, Index x, Index y) {
      const Index reach = is_wide(material_.initial(x, y)) ? 2 : 1;
      double total = 0;
      for (Index d = 1; d <= reach; ++d)
        total += other_[y][x - d] + other_[y][x + d] + other_[y - d][x] + other_[y + d][x];
      return !(std::abs(total / static_cast<double>(4 * reach) - value) < 1e-13);
    };
    return solution_.sum(is_off) == 0 && error_ratio() < 1;
  }

  Field other_;
  Field material_;
};

/// For a stencil with so many fields of the grid's size, and so many updates of each site in a step.
template <typename Kind>
Problem problem_of(StencilKind kind, const GridSize& grid, std::size_t threads, std::size_t fields,
                   Index updates) {
  const auto columns = static_cast<Index>(grid.sites[0]);
  const auto rows = static_cast<Index>(grid.sites[2]);
  return {
      .name = names_of(kind).at(static_cast<std::size_t>(kind)),
      .size_bytes = fields * Field{nullptr, columns, rows}.elements() * sizeof(double),
      .updates_per_step = grid.count() * static_cast<double>(updates),
      .make = [=](SolverMemory& memory) { return std::make_unique<Kind>(columns, rows, memory, threads); }};
}

}  // namespace
}  // namespace stencils

Problem stencil_problem(StencilKind kind, const GridSize& grid, std::size_t threads) {
  using namespace stencils;
  const auto columns = static_cast<Index>(grid.sites[0]);
  const auto rows = static_cast<Index>(grid.sites[2]);
  if (kind == StencilKind::red_black) return problem_of<RedBlack>(kind, grid, threads, 1, 1);
  if (kind == StencilKind::butterfly)
    return problem_of<Butterfly>(kind, grid, threads, 2, Butterfly::phases(rows));
  if (kind == StencilKind::variable) return problem_of<VariableNeighbourhood>(kind, grid, threads, 3, 2);
  // Multigrid's updates are those of the smoother, on all levels.
  Problem problem = problem_of<Multigrid>(kind, grid, threads, 1, 2);
  for (Field level{nullptr, columns, rows}; can_coarsen(level.columns, level.rows);) {
    const std::size_t residual = level.elements();
    level = {nullptr, coarser(level.columns), coarser(level.rows)};
    problem.size_bytes += (residual + 2 * level.elements()) * sizeof(double);
    problem.updates_per_step += 2 * static_cast<double>(level.columns * level.rows);
  }
  return problem;
}

}  // namespace numawise
