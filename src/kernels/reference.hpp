#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernel.hpp"

namespace numawise {

/// A kernel's inputs and the results that they must give, worked out by interpreting its formula, so that
/// nothing is shared with the generated code. `arrays` holds one pointer for each array of the kernel.
class Reference {
 public:
  explicit Reference(const Kernel& kernel);

  [[nodiscard]] const double* scalars() const { return scalars_.data(); }

  /// Writes the inputs, and calls spoil_output().
  void fill(std::span<double* const> arrays, std::size_t elements) const;
  /// Writes values that no run produces, so that what is checked later cannot be left from an earlier run.
  void spoil_output(std::span<double* const> arrays, std::size_t elements) const;

  [[nodiscard]] bool output_is_right(std::span<double* const> arrays, std::size_t elements) const;
  /// What the compiled loop must return.
  [[nodiscard]] std::uint64_t return_value(std::size_t elements, std::size_t sweeps) const;

 private:
  std::optional<std::size_t> written_;
  std::vector<double> scalars_;
  /// One period of each array; for the written one, of what it must hold afterwards.
  std::vector<std::vector<double>> patterns_;
};

}  // namespace numawise
