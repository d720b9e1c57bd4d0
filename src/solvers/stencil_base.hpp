#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

#include "base/format.hpp"
#include "solvers/solver.hpp"

// What the two-dimensional stencils share.
namespace numawise::stencils {

using Index = std::ptrdiff_t;

/// A grid whose sites count from 0, with a frame of fixed sites around them.
struct Field {
  static constexpr Index frame = 2;
  double* origin = nullptr;
  Index columns = 0;
  Index rows = 0;
  /// From the last column and the last row to the boundary, in spacings. On a coarse grid it may be less than
  /// one.
  double column_gap = 1;
  double row_gap = 1;

  /// The Laplace operator's diagonal entry. It is larger where the boundary is nearer than one spacing.
  [[nodiscard]] double diagonal(Index column, Index row) const {
    return 2 + (column + 1 == columns ? 1 / column_gap : 1) + (row + 1 == rows ? 1 / row_gap : 1);
  }
  [[nodiscard]] Index pitch() const { return columns + 2 * frame; }
  [[nodiscard]] std::size_t elements() const {
    return static_cast<std::size_t>(pitch() * (rows + 2 * frame));
  }
  double* operator[](Index row) const { return origin + row * pitch(); }

  /// The exact solution: a plane through the values of the frame.
  [[nodiscard]] double plane(Index column, Index row) const {
    return 2 + static_cast<double>(column) / static_cast<double>(columns + 1) +
           static_cast<double>(row) / static_cast<double>(rows + 1);
  }
  [[nodiscard]] double initial(Index column, Index row) const {
    const bool is_inside = column >= 0 && column < columns && row >= 0 && row < rows;
    return plane(column, row) +
           (is_inside ? 0.5 + scattered(static_cast<std::uint64_t>(row * columns + column)) : 0);
  }

  template <typename Term>
  [[nodiscard]] double sum(const Term& term) const {
    double total = 0;
    for (Index row = 0; row < rows; ++row) {
      double part = 0;
      for (Index column = 0; column < columns; ++column) part += term((*this)[row][column], column, row);
      total += part;
    }
    return total;
  }

  void list(const AccessSink& sink, Index begin, Index end, double times = 1) const {
    sink((*this)[begin] - frame, static_cast<std::size_t>((end - begin) * pitch()) * sizeof(double), times);
  }
};

/// What the kinds share: bands of rows as blocks, and the checks.
class Stencil : public Solver {
 public:
  Script set_up() override { return {set_up_}; }
  Script advance(std::size_t steps) override { return {{}, step_, steps}; }

  /// Checks the mathematics with is_consistent(), and the schedule against a run on one thread, bit for bit.
  bool verify(const Rerun& rerun) override {
    const auto digest = [&] {
      return solution_.sum([](double value, Index, Index) {
        return std::floor(scattered(std::bit_cast<std::uint64_t>(value)) * 0x1p16);
      });
    };
    if (!is_consistent()) return false;
    rerun(2, true);
    const double of_one_thread = digest();
    rerun(2, false);
    return digest() == of_one_thread && is_consistent();
  }

 protected:
  using RowWork = std::function<void(Index begin, Index end)>;
  using RowAccesses = std::function<void(Index begin, Index end, const AccessSink& sink)>;

  Stencil(SolverMemory& memory, std::size_t threads) : memory_(memory), threads_(threads) {}

  /// Whether the solution has a property that this kind of stencil must give it.
  [[nodiscard]] virtual bool is_consistent() const = 0;

  /// The sum of squared differences from the plane, divided by that at the start.
  [[nodiscard]] double error_ratio() const {
    const Field& u = solution_;
    const auto squared = [&](double value, Index x, Index y) {
      return (value - u.plane(x, y)) * (value - u.plane(x, y));
    };
    return u.sum(squared) / u.sum([&](double, Index x, Index y) { return squared(u.initial(x, y), x, y); });
  }

  /// It starts with the initial values, or with zeros.
  Field add_field(Index columns, Index rows, bool is_zero) {
    Field field{nullptr, columns, rows};
    field.origin = memory_.allocate<double>(field.elements()) + Field::frame * (field.pitch() + 1);
    set_up_.push_back(over_rows(field, [field, is_zero](Index begin, Index end) {
      for (Index y = begin == 0 ? -Field::frame : begin; y < end + (end == field.rows ? Field::frame : 0);
           ++y) {
        for (Index x = -Field::frame; x < field.columns + Field::frame; ++x)
          field[y][x] = is_zero ? 0 : field.initial(x, y);
      }
    }));
    return field;
  }

  /// Fields of one height share a loop, and so a partition.
  const Phase* over_rows(const Field& field, const RowWork& work, const RowAccesses& accesses = {}) {
    const Index rows = field.rows;
    const Index band = std::max<Index>(1, rows / static_cast<Index>(128 * threads_));
    const Index bands = (rows + band - 1) / band;
    if (!loop_by_rows_.contains(rows)) {
      loop_by_rows_[rows] =
          add_loop({{static_cast<std::size_t>(bands), 1, 1},
                    Pattern::array(field[0], sizeof(double),
                                   {static_cast<std::size_t>(rows), static_cast<std::size_t>(field.pitch())},
                                   text("^{},*", band), {{0, bands}})});
    }
    const auto border = [=](std::size_t block) { return std::min(static_cast<Index>(block) * band, rows); };
    return add_phase({loop_by_rows_[rows], [=](std::size_t block) { work(border(block), border(block + 1)); },
                      [=](std::size_t block, const AccessSink& sink) {
                        accesses(border(block), border(block + 1), sink);
                      }});
  }

  /// Gauss-Seidel on both colours in turn. A field without an origin stands for a right-hand side of zero.
  void add_red_black(const Field& u, const Field& right) {
    for (const Index colour : {0, 1}) {
      const auto work = [=](Index begin, Index end) {
        for (Index y = begin; y < end; ++y) {
          double* row = u[y];
          const double* source = right.origin != nullptr ? right[y] : nullptr;
          const auto pull = [&](Index x) {
            return neighbours(row + x, u.pitch()) + (source != nullptr ? source[x] : 0);
          };
          const double weight = 1 / u.diagonal(-1, y);
          Index x = (y + colour) % 2;
          for (; x + 1 < u.columns; x += 2) row[x] = weight * pull(x);
          if (x < u.columns) row[x] = pull(x) / u.diagonal(x, y);
        }
      };
      step_.push_back(over_rows(u, work, [=](Index begin, Index end, const AccessSink& sink) {
        u.list(sink, begin - 1, end + 1);
        u.list(sink, begin, end);
        if (right.origin != nullptr) right.list(sink, begin, end);
      }));
    }
  }

  static double neighbours(const double* site, Index pitch, Index reach = 1) {
    return (site[-reach] + site[reach]) + (site[-reach * pitch] + site[reach * pitch]);
  }

  Field solution_;
  std::vector<const Phase*> step_;

 private:
  SolverMemory& memory_;
  std::size_t threads_;
  std::vector<const Phase*> set_up_;
  std::map<Index, std::size_t> loop_by_rows_;
};

}  // namespace numawise::stencils
