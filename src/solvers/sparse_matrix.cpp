#include "solvers/sparse_matrix.hpp"

#include <memory>

#include "solvers/solver.hpp"

namespace numawise {
namespace {

/// Row i is joined to rows i + distance(k) for the first reach[i] values of k, and they to it.
class BandedGraph {
 public:
  BandedGraph(std::size_t rows, MatrixShape shape) : reach_(rows, 16) {
    for (std::size_t row = 0; row < rows && shape != MatrixShape::even; ++row) {
      const double level = 0.8 * scattered(row / 4096 + rows) + 0.2 * scattered(row);
      reach_[row] = static_cast<std::uint8_t>(shape == MatrixShape::uneven ? 2 + 29 * level
                                              : row < rows / 2             ? 28
                                                                           : 4);
    }
  }

  /// In rising order, with the row itself.
  template <typename Visit>
  void for_columns(std::size_t row, const Visit& visit) const {
    for (std::size_t k = widest; k-- > 0;) {
      if (distance(k) <= row && k < reach_[row - distance(k)]) visit(row - distance(k));
    }
    visit(row);
    for (std::size_t k = 0; k < reach_[row] && row + distance(k) < reach_.size(); ++k)
      visit(row + distance(k));
  }

 private:
  static constexpr std::size_t widest = 32;
  static constexpr std::size_t distance(std::size_t k) { return 1 + k + k * k; }

  std::vector<std::uint8_t> reach_;
};

}  // namespace

SparseMatrix generate_matrix(std::size_t rows, MatrixShape shape) {
  const auto graph = std::make_shared<BandedGraph>(rows, shape);
  SparseMatrix matrix{names_of(shape).at(static_cast<std::size_t>(shape)),
                      std::vector<std::uint64_t>(rows + 1)};
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint64_t end = matrix.offsets[row];
    graph->for_columns(row, [&](std::size_t) { ++end; });
    matrix.offsets[row + 1] = end;
  }
  // A diagonal that just outweighs the rest of its row makes it definite, and keeps the solver from ending
  // early.
  matrix.copy_row = [graph](std::size_t row, std::uint32_t* columns, double* values) {
    double* diagonal = values;
    double others = 0;
    graph->for_columns(row, [&](std::size_t column) {
      *columns++ = static_cast<std::uint32_t>(column);
      if (column == row) diagonal = values;
      *values = column == row ? 0 : -0.5 - scattered((std::min(row, column) << 32U) + std::max(row, column));
      others += *values++;
    });
    *diagonal = 0.01 - others;
  };
  return matrix;
}

}  // namespace numawise
