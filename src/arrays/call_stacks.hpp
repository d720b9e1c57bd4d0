#pragma once

#include <map>

#include "symbols/symbols.hpp"

namespace numawise {

using StackId = std::uint16_t;
/// The empty stack, which also stands for all that came when the table was full.
constexpr StackId unknown_stack = 0;

/// Gives short numbers to the call stacks of allocations and page faults.
class CallStacks {
 public:
  explicit CallStacks(Symbols& symbols);

  /// Keeps the inner frames, without our own and without those that recursion repeats.
  StackId number_of(std::span<const CodeAddress> frames);
  [[nodiscard]] std::span<const CodeAddress> frames_of(StackId stack) const { return *by_number_[stack]; }

 private:
  Symbols& symbols_;
  std::map<std::vector<CodeAddress>, StackId> numbers_;
  std::vector<const std::vector<CodeAddress>*> by_number_;
  std::vector<CodeAddress> kept_;
  std::vector<const Symbol*> functions_;
};

}  // namespace numawise
