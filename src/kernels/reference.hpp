#pragma once

#include <cstdint>
#include <vector>

#include "kernels/compiled.h"
#include "kernels/kernel.hpp"

namespace numawise {

/// What the calls of a loop have returned, added up.
struct LoopOutcome {
  std::uint64_t bits = 0;  ///< Of a loop that only reads.
  double sum = 0;          ///< Of a reduction.

  LoopOutcome& operator+=(const LoopOutcome& other) { return *this = {bits + other.bits, sum + other.sum}; }
};

/// A kernel's inputs and the results that they must give, worked out by interpreting its formula, so that no
/// arithmetic is shared with the generated code.
class Reference {
 public:
  /// The results of a loop that works in place are known for this many sweeps.
  static constexpr std::size_t most_followed_sweeps = 64;

  /// Throws if the formula is undefined for most inputs. The kernel must outlive it.
  explicit Reference(const Kernel& kernel);

  [[nodiscard]] const double* scalars() const { return scalars_.data(); }

  /// Writes the inputs, and calls reset_output(). Of a gathered array it writes this thread's part.
  void fill(const NumawiseOperands& operands, std::size_t lines) const;
  /// So that what is checked later cannot be left from an earlier run, this writes values that no run
  /// produces, or the input again if the loop works in place.
  void reset_output(const NumawiseOperands& operands, std::size_t lines) const;

  /// Calls the loop. A sum is taken in pieces short enough for its precision.
  [[nodiscard]] LoopOutcome run(NumawiseLoop* loop, const NumawiseOperands& operands, std::size_t lines,
                                std::size_t sweeps) const;

  [[nodiscard]] bool outcome_is_right(const LoopOutcome& outcome, std::size_t lines,
                                      std::size_t sweeps) const;
  /// After so many sweeps since reset_output(). Of a gather's elements, 65,536 are checked, evenly spread.
  [[nodiscard]] bool output_is_right(const NumawiseOperands& operands, std::size_t lines,
                                     std::size_t sweeps) const;

 private:
  [[nodiscard]] double input(std::size_t array, std::uint64_t index) const;
  /// The formula at an index of the loop, applied `sweeps` times if it works in place.
  [[nodiscard]] double result(std::uint64_t index, std::uint64_t gathered_index, std::size_t sweeps) const;
  /// How often each index of a period occurs among the updates of so many lines.
  [[nodiscard]] std::vector<std::uint64_t> occurrences(std::size_t lines) const;
  void write_input(std::size_t array, char* start, std::uint64_t first_index, std::size_t lines) const;

  const Kernel& kernel_;
  std::vector<double> scalars_;
  std::vector<double> terms_;  ///< One period of the formula's values.
  bool sums_exactly_ = false;
  std::size_t lines_per_sum_ = SIZE_MAX;
};

}  // namespace numawise
