#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/reference.hpp"

namespace numawise {

/// A kernel's filled arrays, with a line to spare at each end.
struct GuardedArrays {
  struct alignas(line_bytes) Line {
    std::array<char, line_bytes> bytes{};
  };

  GuardedArrays(const Kernel& kernel, const Reference& reference, std::size_t lines)
      : storage(kernel.arrays.size(), std::vector<Line>(lines + 2)),
        operands{{}, reference.scalars(), lines * kernel.line_elements(), 0} {
    for (std::size_t array = 0; array < storage.size(); ++array) {
      for (Line& line : storage[array]) line.bytes.fill('x');
      operands.arrays[array] = storage[array][1].bytes.data();
    }
    reference.fill(operands, lines);
  }

  [[nodiscard]] bool margins_are_intact() const {
    return std::ranges::all_of(storage, [](const std::vector<Line>& array) {
      return array.front().bytes.back() == 'x' && array.back().bytes.front() == 'x';
    });
  }

  std::vector<std::vector<Line>> storage;
  NumawiseOperands operands;
};

struct VariantCheck {
  std::vector<std::string> right{};
  std::vector<std::string> wrong{};
};

/// Runs each built-in variant that this CPU has and whose name holds `part`, on lengths that end its unrolled
/// loop, its streams and its vectors in different places.
inline VariantCheck check_all_variants(const std::string& part = "") {
  VariantCheck check;
  for (const CompiledKernel& compiled : built_in_kernels()) {
    const Reference reference(compiled.kernel);
    for (const CompiledVariant& each : compiled.variants) {
      if (!runs_here(each.variant) || each.name.find(part) == std::string::npos) continue;
      const auto is_right_on = [&](std::size_t lines) {
        const GuardedArrays arrays(compiled.kernel, reference, lines);
        return reference.outcome_is_right(reference.run(each.loop, arrays.operands, lines, 3), lines, 3) &&
               reference.output_is_right(arrays.operands, lines, 3) && arrays.margins_are_intact();
      };
      (std::ranges::all_of(std::array<std::size_t, 4>{1, 16, 23, 141}, is_right_on) ? check.right
                                                                                    : check.wrong)
          .push_back(each.name);
    }
  }
  return check;
}

}  // namespace numawise
