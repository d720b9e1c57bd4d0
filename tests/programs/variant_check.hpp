#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <set>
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

/// Checks loops on one length. The interpreter is slow under emulation, so a result that equals one which it
/// has passed is taken as right.
class LengthCheck {
 public:
  LengthCheck(const Kernel& kernel, const Reference& reference, std::size_t lines)
      : reference_(reference), lines_(lines), arrays_(kernel, reference, lines), inputs_(arrays_.storage) {}

  bool passes(NumawiseLoop* loop) {
    constexpr std::size_t sweeps = 3;
    const std::size_t size = (lines_ + 2) * line_bytes;
    for (std::size_t array = 0; array < inputs_.size(); ++array)
      std::memcpy(arrays_.storage[array].data(), inputs_[array].data(), size);
    const LoopOutcome outcome = reference_.run(loop, arrays_.operands, lines_, sweeps);
    std::string result = std::to_string(outcome.bits) + " " + std::to_string(outcome.sum);
    for (const auto& array : arrays_.storage)
      result.append(reinterpret_cast<const char*>(array.data()), size);
    if (passed_.contains(result)) return true;
    return reference_.outcome_is_right(outcome, lines_, sweeps) &&
           reference_.output_is_right(arrays_.operands, lines_, sweeps) && arrays_.margins_are_intact() &&
           passed_.insert(result).second;
  }

 private:
  const Reference& reference_;
  std::size_t lines_;
  GuardedArrays arrays_;
  std::vector<std::vector<GuardedArrays::Line>> inputs_;
  std::set<std::string> passed_;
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
    std::deque<LengthCheck> lengths;
    for (const std::size_t lines : {1U, 16U, 23U, 77U})
      lengths.emplace_back(compiled.kernel, reference, lines);
    for (const CompiledVariant& each : compiled.variants) {
      if (!runs_here(each.variant) || each.name.find(part) == std::string::npos) continue;
      const bool is_right =
          std::ranges::all_of(lengths, [&](LengthCheck& length) { return length.passes(each.loop); });
      (is_right ? check.right : check.wrong).push_back(each.name);
    }
  }
  return check;
}

}  // namespace numawise
