#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

/// A symmetric matrix with a positive diagonal. Each thread copies its own rows, and so places their pages.
struct SparseMatrix {
  std::string name;
  /// Row i has entries offsets[i] to offsets[i + 1].
  std::vector<std::uint64_t> offsets{};
  std::function<void(std::size_t row, std::uint32_t* columns, double* values)> copy_row{};

  [[nodiscard]] std::size_t rows() const { return offsets.size() - 1; }
  [[nodiscard]] std::uint64_t entries() const { return offsets.back(); }
};

constexpr std::uint64_t most_matrix_rows = UINT32_MAX;

enum class MatrixShape {
  uneven,  ///< Rows of about 5 to 65 entries, in no order.
  even,    ///< All have 33.
  skewed,  ///< The first half has about 57 in each row, and the second 9.
};
constexpr auto names_of(MatrixShape /*any*/) { return std::array{"uneven", "even", "skewed"}; }
constexpr std::uint64_t mean_row_entries = 33;

/// Banded and positive definite.
SparseMatrix generate_matrix(std::size_t rows, MatrixShape shape);

/// Reads a Matrix Market file, and refuses one that conjugate gradients cannot solve as far as the entries
/// show.
SparseMatrix read_matrix_market(const std::string& path);
SparseMatrix parse_matrix_market(const std::string& path, std::string_view bytes);

}  // namespace numawise
