#include "symbols/unwinding.hpp"

#include <cstring>

namespace numawise {
namespace {

/// The operations that call frame information uses, with DWARF's numbers.
enum FrameCode : std::uint8_t {
  op_deref = 0x06,
  op_const1u = 0x08,
  op_consts = 0x11,
  op_and = 0x1a,
  op_minus = 0x1c,
  op_mul = 0x1e,
  op_plus = 0x22,
  op_plus_uconst = 0x23,
  op_shl = 0x24,
  op_ge = 0x2a,
  op_lit0 = 0x30,
  op_breg0 = 0x70,
  op_regx = 0x90,
  op_bregx = 0x92,
  op_call_frame_cfa = 0x9c,
  op_stack_value = 0x9f
};

#if defined(__aarch64__)
constexpr int frame_pointer_register = 29;

/// Removes the signature that pointer authentication puts in the upper bits. Older CPUs ignore the
/// instruction.
std::uint64_t without_signature(std::uint64_t address) {
  asm("mov x30, %0\n\thint #7 // xpaclri\n\tmov %0, x30" : "+r"(address) : : "x30");
  return address;
}
#else
constexpr int frame_pointer_register = 6;

std::uint64_t without_signature(std::uint64_t address) { return address; }
#endif

std::optional<std::uint64_t> apply_binary(std::uint8_t code, std::uint64_t left, std::uint64_t right) {
  switch (code) {
    case op_and: return left & right;
    case op_minus: return left - right;
    case op_mul: return left * right;
    case op_plus: return left + right;
    case op_shl: return left << (right % 64);
    case op_ge: return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default: return std::nullopt;
  }
}

std::vector<FrameOperation> below_frame_address(std::uint64_t bytes) {
  return {{op_call_frame_cfa}, {op_plus_uconst, 0 - bytes}};
}

}  // namespace

FrameWalk::FrameWalk(const Registers& registers, std::span<const std::uint8_t> stack)
    : registers_(registers), stack_(stack), stack_start_(registers.values[stack_pointer_register]) {}

std::optional<std::uint64_t> FrameWalk::register_value(std::uint64_t number) const {
#if defined(__x86_64__)
  if (number == 16) return registers_.instruction;
#endif
  if (number >= NUMAWISE_REGISTERS || ((registers_.known >> number) & 1U) == 0) return std::nullopt;
  return registers_.values[number];
}

std::optional<std::uint64_t> FrameWalk::word_at(std::uint64_t address) const {
  std::uint64_t word = 0;
  if (stack_.size() < sizeof word || address - stack_start_ > stack_.size() - sizeof word)
    return std::nullopt;
  std::memcpy(&word, &stack_[address - stack_start_], sizeof word);
  return word;
}

std::optional<std::uint64_t> FrameWalk::evaluate(std::span<const FrameOperation> operations,
                                                 std::uint64_t frame_address) const {
  std::array<std::uint64_t, 8> values;
  std::size_t count = 0;
  for (const auto& [code, first, second] : operations) {
    std::optional<std::uint64_t> result;
    if (code == op_call_frame_cfa) {
      result = frame_address;
    } else if (code == op_plus_uconst && count > 0) {
      result = values[--count] + first;
    } else if (code == op_bregx || code == op_regx) {
      result = register_value(first);
      if (result) *result += second;
    } else if (code >= op_breg0 && code < op_breg0 + 32) {
      result = register_value(code - op_breg0);
      if (result) *result += first;
    } else if (code >= op_lit0 && code < op_lit0 + 32) {
      result = code - op_lit0;
    } else if (code >= op_const1u && code <= op_consts) {
      result = first;
    } else if (code == op_stack_value) {
      break;
    } else if (code == op_deref && count > 0) {
      result = word_at(values[--count]);
    } else if (count > 1) {
      count -= 2;
      result = apply_binary(code, values[count], values[count + 1]);
    }
    if (!result || count == values.size()) return std::nullopt;
    values[count++] = *result;
  }
  return count > 0 ? std::optional(values[count - 1]) : std::nullopt;
}

std::optional<std::uint64_t> FrameWalk::saved_value(std::span<const FrameOperation> location,
                                                    std::uint64_t frame_address) const {
  const std::optional<std::uint64_t> result = evaluate(location, frame_address);
  if (!result || location.back().code == op_stack_value || location.back().code == op_regx) return result;
  return word_at(*result);
}

bool FrameWalk::step(const FrameRule& rule) {
  const std::optional<std::uint64_t> frame_address = evaluate(rule.frame_address, 0);
  if (rule.is_outermost || !frame_address || *frame_address < registers_.values[stack_pointer_register])
    return false;
  const std::optional<std::uint64_t> return_address = rule.return_address.empty()
                                                          ? register_value(link_register)
                                                          : saved_value(rule.return_address, *frame_address);
  if (!return_address) return false;

  Registers caller = registers_;
  for (const auto& [number, location] : rule.saved) {
    if (const std::optional<std::uint64_t> value = saved_value(location, *frame_address)) {
      caller.values[number] = *value;
      caller.known |= 1U << number;
    } else if (evaluate(location, *frame_address).value_or(0) >= stack_start_) {
      // One whose place is below the stack pointer has been popped again, and keeps its value.
      caller.known &= ~(1U << number);
    }
  }
  caller.known &= static_cast<std::uint32_t>(~(std::uint64_t{1} << link_register));
  caller.values[stack_pointer_register] = *frame_address;
  caller.instruction = without_signature(*return_address);
  registers_ = caller;
  return true;
}

bool FrameWalk::find_frame_pointer(const std::function<bool(std::uint64_t)>& is_return_address) {
  if (has_link_register || register_value(frame_pointer_register)) return false;
  for (std::uint64_t place = registers_.values[stack_pointer_register];; place += 8) {
    const std::optional<std::uint64_t> word = word_at(place + 8);
    if (!word) return false;
    if (!is_return_address(*word)) continue;
    registers_.values[frame_pointer_register] = place;
    registers_.known |= 1U << frame_pointer_register;
    return true;
  }
}

const FrameRule& leaf_frame_rule() {
#if defined(__aarch64__)
  static const FrameRule rule{.frame_address = {{op_bregx, stack_pointer_register, 0}}};
#else
  static const FrameRule rule{.frame_address = {{op_bregx, stack_pointer_register, 8}},
                              .return_address = below_frame_address(8)};
#endif
  return rule;
}

const FrameRule& frame_pointer_rule() {
  static const FrameRule rule{.frame_address = {{op_bregx, frame_pointer_register, 16}},
                              .saved = {{frame_pointer_register, below_frame_address(16)}},
                              .return_address = below_frame_address(8)};
  return rule;
}

}  // namespace numawise
