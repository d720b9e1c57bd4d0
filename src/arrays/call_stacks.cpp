#include "arrays/call_stacks.hpp"

#include <algorithm>

namespace numawise {

CallStacks::CallStacks(Symbols& symbols) : symbols_(symbols) { number_of({}); }

StackId CallStacks::number_of(std::span<const CodeAddress> frames) {
  // Without optimisation, a standard container allocates a dozen calls below the user's line.
  constexpr std::size_t most_frames = 16;
  constexpr std::size_t most_stacks = 16384;
  constexpr std::size_t most_deep_stacks = most_stacks * 3 / 4;
  constexpr std::size_t frames_of_late_stacks = 4;
  kept_.clear();
  functions_.clear();
  for (const CodeAddress frame : frames) {
    if (frame.object == no_object || symbols_.library_of(frame.object) == Library::recorder) continue;
    const Symbol* function = symbols_.function_at(frame);
    if (function != nullptr && std::ranges::find(functions_, function) != functions_.end()) continue;
    functions_.push_back(function);
    kept_.push_back(frame);
    if (kept_.size() == most_frames) break;
  }
  if (by_number_.size() >= most_deep_stacks && !numbers_.contains(kept_))
    kept_.resize(std::min(kept_.size(), frames_of_late_stacks));
  if (const auto known = numbers_.find(kept_); known != numbers_.end()) return known->second;
  if (by_number_.size() == most_stacks) return unknown_stack;
  const auto added = numbers_.emplace(kept_, static_cast<StackId>(by_number_.size())).first;
  by_number_.push_back(&added->first);
  return added->second;
}

}  // namespace numawise
