#pragma once

#include <functional>

#include "symbols/code_address.hpp"
#include "symbols/elf_module.hpp"

namespace numawise {

/// Follows a copy of a stack from one frame to its caller's.
class FrameWalk {
 public:
  FrameWalk(const Registers& registers, std::span<const std::uint8_t> stack);

  [[nodiscard]] std::uint64_t instruction() const { return registers_.instruction; }
  /// False if there is no caller, or if a register or a part of the stack that the rule needs is missing.
  bool step(const FrameRule& rule);

  /// Of a sleeping thread only the stack pointer is known. On x86-64, this finds the frame pointer below the
  /// first word of the stack that is the present function's return address. False if it was known, or is not
  /// found.
  bool find_frame_pointer(const std::function<bool(std::uint64_t)>& is_return_address);

 private:
  [[nodiscard]] std::optional<std::uint64_t> register_value(std::uint64_t number) const;
  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t address) const;
  [[nodiscard]] std::optional<std::uint64_t> evaluate(std::span<const FrameOperation> operations,
                                                      std::uint64_t frame_address) const;
  [[nodiscard]] std::optional<std::uint64_t> saved_value(std::span<const FrameOperation> location,
                                                         std::uint64_t frame_address) const;

  Registers registers_;
  std::span<const std::uint8_t> stack_;
  std::uint64_t stack_start_;
};

/// For code that has no rule: one that has not touched the stack, and one that keeps a frame pointer.
const FrameRule& leaf_frame_rule();
const FrameRule& frame_pointer_rule();

}  // namespace numawise
