#pragma once

#include "solvers/jacobi_plan.hpp"
#include "solvers/solver.hpp"

namespace numawise {

enum class StencilKind { red_black, multigrid, butterfly, variable };
constexpr auto names_of(StencilKind /*any*/) {
  return std::array{"red-black", "multigrid", "butterfly", "variable"};
}

/// The stencils of Metzger, Cole and Fensch, on a grid of two dimensions that is shared out by rows. A step
/// is a sweep of both colours, a V-cycle, a whole transform, or two sweeps.
Problem stencil_problem(StencilKind kind, const GridSize& grid, std::size_t threads);

}  // namespace numawise
