#pragma once

#include <algorithm>
#include <map>

#include "solvers/jacobi_plan.hpp"
#include "solvers/solver.hpp"

namespace numawise {

/// The four-point or six-point Jacobi solver. A step is one sweep.
class Jacobi : public Solver {
 public:
  Jacobi(const JacobiPlan& plan, SolverMemory& memory);

  static Problem problem(const JacobiPlan& plan);

  Script set_up() override;
  Script advance(std::size_t steps) override;
  bool verify(const Rerun& rerun) override;

  /// In the latest sweep's grid. Updated sites count from 1, but y is always 1 in two dimensions.
  [[nodiscard]] double value_at(std::ptrdiff_t x, std::ptrdiff_t y, std::ptrdiff_t z) const {
    return *site(sweeps_ % 2, x, y, z);
  }

 private:
  /// Sites along one axis whose ends move with each further sweep of a pass.
  struct Stretch {
    std::ptrdiff_t begin = 0;
    std::ptrdiff_t end = 0;
    std::ptrdiff_t begin_slope = 0;
    std::ptrdiff_t end_slope = 0;
    std::ptrdiff_t limit = 0;  ///< One past the axis's last site.

    [[nodiscard]] std::ptrdiff_t begin_at(std::ptrdiff_t sweep) const { return begin + sweep * begin_slope; }
    [[nodiscard]] std::ptrdiff_t end_at(std::ptrdiff_t sweep) const {
      return std::min(end + sweep * end_slope, limit);
    }
  };
  using Box = std::array<Stretch, 3>;

  /// Some sweeps at once, starting from grid `source`.
  struct Pass {
    std::size_t source = 0;
    std::ptrdiff_t depth = 1;
  };

  /// A product of sines, which each sweep multiplies by `decay`.
  struct Wave {
    std::array<std::vector<double>, 3> along{};
    double decay = 0;
  };

  [[nodiscard]] double* site(std::size_t grid, std::ptrdiff_t x, std::ptrdiff_t y, std::ptrdiff_t z) const {
    return grids_[grid] + x + y * y_pitch_ + z * z_pitch_;
  }
  /// The sites of a block. Along each axis whose bit is set in `wedge_axes`, those of the gap before it.
  [[nodiscard]] Box box_of(std::size_t block, unsigned wedge_axes) const;
  const std::vector<const Phase*>& phases_of(Pass pass);
  void sweep(const Box& box, std::size_t source) const;
  void sweep_skewed(const Box& box, Pass pass) const;
  void sweep_front(const Box& box, Pass pass, std::array<std::ptrdiff_t, 3> corner,
                   std::array<std::ptrdiff_t, 2> tile) const;
  [[nodiscard]] bool has_whole_rows() const { return plan_.tile.sites[0] >= plan_.grid.sites[0]; }
  void list_accesses(const Box& box, Pass pass, const AccessSink& sink) const;

  /// The weights of the two waves after the sweeps so far.
  [[nodiscard]] std::array<double, 2> amplitudes() const;
  void exact_row(std::array<double, 2> amplitudes, std::ptrdiff_t y, std::ptrdiff_t z, std::ptrdiff_t x_begin,
                 std::span<double> row) const;
  void initialise(std::size_t block) const;
  [[nodiscard]] bool is_exact() const;

  JacobiPlan plan_;
  std::ptrdiff_t y_pitch_;
  std::ptrdiff_t z_pitch_;
  std::array<double*, 2> grids_{};
  void (*update_)(const JacobiRows&);
  void (*update_twice_)(const JacobiRows&);  ///< Null unless the plan does two sweeps in one loop.
  std::array<Wave, 2> waves_;
  const Phase* initialisation_;
  std::map<std::pair<std::size_t, std::ptrdiff_t>, std::vector<const Phase*>> passes_;
  std::size_t sweeps_ = 0;
};

}  // namespace numawise
