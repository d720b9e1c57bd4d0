#pragma once

#include <functional>

#include "memory/mapping.hpp"

namespace numawise {

/// A square of cells for u_t = u_x + u_y, on pages of its own. Values flow towards lower x and y, so the two
/// layers of ghost cells lie on the upper sides. Positions run from 0 to 1 across the block.
class AmrBlock {
 public:
  static constexpr int stages = 4;
  /// How often a time step reads or writes one of a block's arrays as a whole.
  static constexpr int passes_per_step = 16;
  static constexpr int arrays = 4;

  /// No page exists until fill().
  AmrBlock(std::size_t cells, const Placement& placement, HugePages huge_pages);

  static std::size_t size_bytes(std::size_t cells) {
    return arrays * (cells + 2) * (cells + 2) * sizeof(double);
  }

  [[nodiscard]] std::size_t cells() const { return cells_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return memory_.bytes(); }

  /// Writes every page.
  void fill(const std::function<double(double x, double y)>& value);
  /// The solution anywhere in the block, by cubic interpolation.
  [[nodiscard]] double at(double x, double y) const { return interpolate(0, x, y); }
  void for_cells(const std::function<void(double x, double y, double value)>& visit) const;
  [[nodiscard]] double largest() const;

  /// One stage of the classical Runge-Kutta step, with upwind differences of second order. `duration` is the
  /// step over the width of the block. The neighbours must have finished the stage before, and not begun the
  /// next.
  void advance(int stage, double duration, const AmrBlock& right, const AmrBlock& above);
  /// How many bytes of a neighbour one stage reads.
  [[nodiscard]] std::size_t ghost_source_bytes(const AmrBlock& neighbour) const;

 private:
  [[nodiscard]] std::size_t pitch() const { return cells_ + 2; }
  [[nodiscard]] double centre(std::size_t cell) const {
    return (static_cast<double>(cell) + 0.5) / static_cast<double>(cells_);
  }
  [[nodiscard]] double* array(std::size_t index) const {
    return reinterpret_cast<double*>(bytes().data()) + index * pitch() * pitch();
  }
  [[nodiscard]] double interpolate(std::size_t index, double x, double y) const;
  void fetch_ghosts(std::size_t index, const AmrBlock& right, const AmrBlock& above);

  std::size_t cells_;
  Mapping memory_;
};

}  // namespace numawise
