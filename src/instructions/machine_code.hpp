#pragma once

#include <functional>
#include <map>
#include <vector>

#include "instructions/decoder_module.h"
#include "symbols/symbols.hpp"

namespace numawise {

using Instruction = NumawiseInstruction;

/// Addresses in one object, from `start` up to `end`, which is not among them.
struct CodeRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool contains(std::uint64_t address) const { return address >= start && address < end; }
  auto operator<=>(const CodeRange&) const = default;
};

/// A function's machine code.
struct FunctionCode {
  std::uint64_t start = 0;
  std::span<const std::uint8_t> bytes{};
};

/// The decoded instructions of a run's objects. A block is a series of instructions that can be entered only
/// at the first and left only after the last.
class MachineCode {
 public:
  /// Gives the function around an address. If that is unknown, it gives some code from the address on.
  using FunctionFinder = std::function<FunctionCode(CodeAddress)>;

  /// Throws with the reason if this installation cannot decode.
  explicit MachineCode(Symbols& symbols);
  /// For code of any architecture. `scalable_bytes` is the length of SVE's vectors.
  MachineCode(const NumawiseDecoder& decoder, unsigned scalable_bytes, FunctionFinder find_function);

  /// From there to the end of its block, but at most `limit`. Empty if the code cannot be read.
  std::vector<Instruction> rest_of_block(CodeAddress from, std::size_t limit);
  /// The last `limit` that come before it in its block. Empty if it is the first.
  std::vector<Instruction> earlier_in_block(CodeAddress before, std::size_t limit);
  /// The shortest stretch around it that ends with a branch back to its own start.
  std::optional<CodeRange> loop_around(CodeAddress address);
  std::vector<Instruction> instructions_in(ObjectId object, CodeRange range);

 private:
  /// What can be learnt only by decoding a function from its start.
  struct Outline {
    std::vector<bool> starts_instruction{};  ///< For each byte.
    std::vector<bool> starts_block{};
    std::vector<CodeRange> loops{};
  };

  [[nodiscard]] Instruction decode(const FunctionCode& function, std::uint64_t address) const;
  const Outline& outline_of(ObjectId object, const FunctionCode& function);

  const NumawiseDecoder& decoder_;
  unsigned scalable_bytes_;
  FunctionFinder find_function_;
  std::map<CodeAddress, Outline> outlines_;
  std::size_t outlined_bytes_ = 0;
};

/// The length of SVE's vectors on this machine; 0 if it has none.
unsigned scalable_vector_bytes();

}  // namespace numawise
