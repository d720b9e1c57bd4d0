#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// The solvers' innermost loops, for each width of vector. They are optimised whatever flags the rest has.
namespace numawise {

/// Updates `count` sites in each of `rows` rows, which start `row_pitch` apart. Each becomes the mean of its
/// neighbours in `from`: in the row, in the rows on both sides and, in three dimensions, `plane_pitch` away.
struct JacobiRows {
  double* to;
  double* from;
  std::size_t count;
  std::size_t rows;
  std::ptrdiff_t row_pitch;
  std::ptrdiff_t plane_pitch;
  /// For RowStores::fetching_ahead: where to start, and how far to move on with each cache line updated.
  const void* ahead = nullptr;
  std::size_t ahead_step_bytes = 0;
};

enum class RowStores {
  regular,
  prefetched,
  nontemporal,
  fetching_ahead,  ///< Regular ones, on data in the cache, while other data is brought in.
  /// The same, and with each site also the next sweep's update of the site one plane before it, which goes
  /// back into `from`. That takes one neighbour from a register, and writes a line that has just been read.
  two_sweeps,
};

/// Rows `begin` to `end` of a matrix in compressed rows.
struct SparseRows {
  const std::uint64_t* offsets;
  const std::uint32_t* columns;
  const double* values;
  std::size_t begin;
  std::size_t end;
};

struct VectorLoops {
  std::string suffix;  ///< As in the names of kernels: "avx".
  void (*(*jacobi)(int dimensions, RowStores stores))(const JacobiRows& rows);
  /// y = A x for those rows. Returns their part of x . y.
  double (*multiply)(const SparseRows& rows, const double* x, double* y);
};

/// Those that this CPU runs, widest first.
const std::vector<VectorLoops>& vector_loops();

/// The widest up to 256 bits, since most rows are too short for more.
const VectorLoops& sparse_loops();

/// Makes non-temporal stores visible to other threads.
void finish_streaming();

}  // namespace numawise
