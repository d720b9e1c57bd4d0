#include "solvers/amr_block.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace numawise {
namespace {

/// Lagrange's weights for the four cells nearest a position.
struct CubicWeights {
  std::size_t first;
  std::array<double, 4> weights{};

  CubicWeights(double position, std::size_t cells) {
    const double cell = position * static_cast<double>(cells) - 0.5;
    first = static_cast<std::size_t>(std::clamp(std::floor(cell) - 1, 0.0, static_cast<double>(cells - 4)));
    const double t = cell - static_cast<double>(first);
    weights = {(1 - t) * (t - 2) * (t - 3) / 6, t * (t - 2) * (t - 3) / 2, t * (1 - t) * (t - 3) / 2,
               t * (t - 1) * (t - 2) / 6};
  }
};

}  // namespace

AmrBlock::AmrBlock(std::size_t cells, const Placement& placement, HugePages huge_pages)
    : cells_(cells), memory_(size_bytes(cells), placement, huge_pages) {}

void AmrBlock::fill(const std::function<double(double, double)>& value) {
  std::ranges::fill(bytes(), std::byte{0});
  for (std::size_t y = 0; y < cells_; ++y) {
    for (std::size_t x = 0; x < cells_; ++x) array(0)[y * pitch() + x] = value(centre(x), centre(y));
  }
}

void AmrBlock::for_cells(const std::function<void(double, double, double)>& visit) const {
  for (std::size_t y = 0; y < cells_; ++y) {
    for (std::size_t x = 0; x < cells_; ++x) visit(centre(x), centre(y), array(0)[y * pitch() + x]);
  }
}

double AmrBlock::largest() const {
  double most = 0;
  for (std::size_t y = 0; y < cells_; ++y)
    most = std::max(most, std::ranges::max(std::span(array(0) + y * pitch(), cells_)));
  return most;
}

double AmrBlock::interpolate(std::size_t index, double x, double y) const {
  const CubicWeights across(x, cells_);
  const CubicWeights up(y, cells_);
  const double* row = array(index) + up.first * pitch() + across.first;
  double value = 0;
  for (const double weight : up.weights) {
    const auto& [a, b, c, d] = across.weights;
    value += weight * (a * row[0] + b * row[1] + c * row[2] + d * row[3]);
    row += pitch();
  }
  return value;
}

void AmrBlock::fetch_ghosts(std::size_t index, const AmrBlock& right, const AmrBlock& above) {
  const auto cell_of = [&](const AmrBlock& other, std::size_t x, std::size_t y) {
    return other.cells_ == cells_ ? other.array(index)[y * pitch() + x]
                                  : other.interpolate(index, centre(x), centre(y));
  };
  for (std::size_t along = 0; along < cells_; ++along) {
    for (const std::size_t layer : {0, 1}) {
      array(index)[along * pitch() + cells_ + layer] = cell_of(right, layer, along);
      array(index)[(cells_ + layer) * pitch() + along] = cell_of(above, along, layer);
    }
  }
}

std::size_t AmrBlock::ghost_source_bytes(const AmrBlock& neighbour) const {
  const std::size_t layers =
      neighbour.cells_ == cells_ ? 2 : std::max<std::size_t>(4, 2 * neighbour.cells_ / cells_);
  return layers * neighbour.cells_ * sizeof(double);
}

// Array 0 is the solution, 1 and 2 take turns as the input of the next stage, and 3 sums up the new solution.
void AmrBlock::advance(int stage, double duration, const AmrBlock& right, const AmrBlock& above) {
  const std::size_t input = stage == 0 ? 0 : stage == 2 ? 2 : 1;
  fetch_ghosts(input, right, above);
  const double unit = duration * static_cast<double>(cells_) / 2;
  const double to_next = unit * (stage == 2 ? 1 : 0.5);
  const double to_sum = unit / (stage == 1 || stage == 2 ? 3 : 6);
  const std::size_t up = pitch();
  const double* in = array(input);
  const double* solution = array(0);
  const double* old_sum = array(stage == 0 ? 0 : 3);
  double* sum = array(stage == 3 ? 0 : 3);
  double* next = array(stage == 1 ? 2 : 1);
  const auto slope = [=](std::size_t i) {
    return 4 * (in[i + 1] + in[i + up]) - (in[i + 2] + in[i + 2 * up]) - 6 * in[i];
  };
  for (std::size_t y = 0; y < cells_; ++y) {
    const std::size_t end = y * up + cells_;
    if (stage == 3) {
#pragma omp simd
      for (std::size_t i = y * up; i < end; ++i) sum[i] = old_sum[i] + to_sum * slope(i);
      continue;
    }
#pragma omp simd
    for (std::size_t i = y * up; i < end; ++i) {
      const double change = slope(i);
      next[i] = solution[i] + to_next * change;
      sum[i] = old_sum[i] + to_sum * change;
    }
  }
}

}  // namespace numawise
