#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/layer_condition.hpp"
#include "solvers/vector_loops.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// "600x600x2400"
std::string extents_text(const std::vector<std::size_t>& extents);

/// Sites along x, y and z, fastest first. Two dimensions are x and z, with one site along y.
struct GridSize {
  int dimensions = 3;
  std::array<std::size_t, 3> sites{1, 1, 1};

  /// Reads "600x600x2400" or "4000x4000". `what` names it in errors.
  static GridSize parse(std::string_view source, std::string_view what);
  [[nodiscard]] std::string name() const { return extents_text(extents()); }
  [[nodiscard]] std::vector<std::size_t> extents() const;
  [[nodiscard]] double count() const;
};

enum class Scheme { naive, blocked, nontemporal, temporal };
constexpr auto names_of(Scheme /*any*/) { return std::array{"naive", "blocked", "nt", "temporal"}; }

struct JacobiPlan {
  GridSize grid;  ///< The sites that are updated. A layer of fixed ones lies around them.
  Scheme scheme = Scheme::naive;
  GridSize block{};  ///< What a thread takes at a time.
  /// Temporal blocking goes through a block in skewed tiles of this size, `depth` sweeps at once.
  GridSize tile{};
  std::size_t depth = 1;
  RowStores stores = RowStores::regular;
  const VectorLoops* loops = nullptr;

  [[nodiscard]] const char* scheme_name() const {
    return names_of(scheme).at(static_cast<std::size_t>(scheme));
  }
  /// "blocked_avx_pf"
  [[nodiscard]] std::string variant() const;
  [[nodiscard]] std::size_t row_pitch() const;
  [[nodiscard]] std::size_t plane_pitch() const;
  /// Of one grid, with its boundary and padding.
  [[nodiscard]] std::size_t grid_elements() const;
};

/// The ways of running a scheme that could be the fastest, the likeliest first. A null block is chosen here.
std::vector<JacobiPlan> plan_jacobi(const GridSize& grid, Scheme scheme, const std::optional<GridSize>& block,
                                    const std::vector<std::uint64_t>& cache_bytes, std::size_t threads);

/// The modelled traffic to and from memory, in bytes for each update.
double code_balance(const JacobiPlan& plan, std::uint64_t last_cache_bytes);

}  // namespace numawise
