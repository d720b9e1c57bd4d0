#pragma once

#include "instructions/machine_code.hpp"

namespace numawise {

/// What is known of a thread's general registers at one place in its code, worked out from a sample nearby.
class RegisterValues {
 public:
  /// `at` is where the sample was taken.
  RegisterValues(const Registers& sampled, CodeAddress at)
      : values_(sampled.values), known_(sampled.known), object_shift_(sampled.instruction - at.offset) {}

  [[nodiscard]] std::optional<std::uint64_t> value_of(std::uint8_t number) const;
  [[nodiscard]] std::optional<std::uint64_t> value_of(const NumawiseSum& sum) const;

  /// Moves from before the instruction to after it.
  void execute(const Instruction& instruction);
  /// Moves from after the instruction to before it.
  void undo(const Instruction& instruction);
  /// Takes what only `other`, which is for the same moment, knows.
  void complete_from(const RegisterValues& other);

 private:
  void set(std::uint8_t number, std::uint64_t value, bool has_32_bits);

  std::array<std::uint64_t, NUMAWISE_REGISTERS> values_;
  std::uint32_t known_;
  std::uint64_t object_shift_;  ///< From addresses in the file to those in the process.
};

}  // namespace numawise
