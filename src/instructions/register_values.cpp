#include "instructions/register_values.hpp"

#include <bit>
#include <utility>

namespace numawise {

std::optional<std::uint64_t> RegisterValues::value_of(std::uint8_t number) const {
  if (number == NO_REGISTER) return 0;
  if ((known_ >> number & 1) == 0) return std::nullopt;
  return values_[number];
}

std::optional<std::uint64_t> RegisterValues::value_of(const NumawiseSum& sum) const {
  const auto base = value_of(sum.base);
  const auto whole_index = value_of(sum.index);
  if (!base || !whole_index) return std::nullopt;
  std::uint64_t index = *whole_index;
  if (sum.index_width == INDEX_UNSIGNED_32) index = static_cast<std::uint32_t>(index);
  if (sum.index_width == INDEX_SIGNED_32) index = static_cast<std::int32_t>(index);
  return *base + index * sum.scale + sum.constant + (sum.is_in_object ? object_shift_ : 0);
}

void RegisterValues::set(std::uint8_t number, std::uint64_t value, bool has_32_bits) {
  values_[number] = has_32_bits ? static_cast<std::uint32_t>(value) : value;
  known_ |= 1U << number;
}

void RegisterValues::execute(const Instruction& instruction) {
  const auto value = instruction.assigned == NO_REGISTER ? std::nullopt : value_of(instruction.value);
  known_ &= ~instruction.written_registers;
  if (value) set(instruction.assigned, *value, instruction.assigns_32_bits);
}

void RegisterValues::undo(const Instruction& instruction) {
  const auto result = instruction.assigned == NO_REGISTER ? std::nullopt : value_of(instruction.assigned);
  known_ &= ~instruction.written_registers;
  if (!result) return;
  // The sum can be solved for one unknown term that is neither scaled nor cut.
  NumawiseSum rest = instruction.value;
  const bool is_index_plain = rest.scale == 1 && rest.index_width == INDEX_64;
  const std::uint8_t unknown =
      std::exchange(value_of(rest.base) && is_index_plain ? rest.index : rest.base, NO_REGISTER);
  if (value_of(unknown) || (instruction.assigns_32_bits && unknown != instruction.assigned)) return;
  if (const auto others = value_of(rest)) set(unknown, *result - *others, instruction.assigns_32_bits);
}

void RegisterValues::complete_from(const RegisterValues& other) {
  for (std::uint32_t missing = other.known_ & ~known_; missing != 0; missing &= missing - 1) {
    const int number = std::countr_zero(missing);
    set(number, other.values_[number], false);
  }
}

}  // namespace numawise
