#include "instructions/loop_shape.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace numawise {
namespace {

constexpr double simple_issue_cycles = 0.5;
constexpr double division_issue_cycles = 4;
constexpr double simple_latency_cycles = 4;
constexpr double division_latency_cycles = 14;
constexpr double store_to_load_cycles = 5;

using OperandPlace = std::tuple<std::uint8_t, std::uint8_t, std::int64_t>;

OperandPlace place_of_operand(const NumawiseOperand& operand) {
  return {operand.address.base, operand.address.index, operand.address.constant};
}

std::span<const NumawiseOperand> operands_of(const Instruction& instruction) {
  return {instruction.operands, instruction.operand_count};
}

bool moves_with(const NumawiseOperand& operand, std::uint32_t changed_registers) {
  const auto changes = [&](std::uint8_t number) {
    return number != NO_REGISTER && (changed_registers >> number & 1) != 0;
  };
  return changes(operand.address.base) || changes(operand.address.index);
}

/// When each vector register, and each place in memory that stays the same, would have its value on a core
/// that could do any number of things at once.
class ReadyTimes {
 public:
  explicit ReadyTimes(std::uint32_t changed_registers) : changed_registers_(changed_registers) {}

  void execute(const Instruction& instruction) {
    double ready = 0;
    for (std::size_t number = 0; number < vectors_.size(); ++number) {
      if ((instruction.read_vectors >> number & 1) != 0) ready = std::max(ready, vectors_[number]);
    }
    for (const NumawiseOperand& operand : operands_of(instruction)) {
      if (moves_with(operand, changed_registers_)) continue;
      double& in_memory = memory_[place_of_operand(operand)];
      if (operand.is_write) in_memory = ready + store_to_load_cycles;
      if (!operand.is_write) ready = std::max(ready, in_memory);
    }
    if (instruction.arithmetic == ARITHMETIC_SIMPLE) ready += simple_latency_cycles;
    if (instruction.arithmetic == ARITHMETIC_DIVISION_OR_ROOT) ready += division_latency_cycles;
    for (std::size_t number = 0; number < vectors_.size(); ++number) {
      if ((instruction.written_vectors >> number & 1) != 0) vectors_[number] = ready;
    }
    latest_ = std::max(latest_, ready);
  }

  [[nodiscard]] double latest() const { return latest_; }

 private:
  std::uint32_t changed_registers_;
  std::array<double, 32> vectors_{};
  std::map<OperandPlace, double> memory_;
  double latest_ = 0;
};

/// After enough passes, only a chain from pass to pass still makes the latest result later.
double chain_cycles_of(std::span<const Instruction> loop, std::uint32_t changed_registers) {
  constexpr int passes = 32;
  ReadyTimes times(changed_registers);
  const auto run_passes = [&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (const Instruction& instruction : loop) times.execute(instruction);
    }
    return times.latest();
  };
  const double half_way = run_passes();
  return (run_passes() - half_way) / passes;
}

bool reads_beside_its_writes(std::span<const Instruction> loop, std::uint32_t changed_registers) {
  std::set<OperandPlace> read;
  std::set<OperandPlace> written;
  for (const Instruction& instruction : loop) {
    for (const NumawiseOperand& operand : operands_of(instruction)) {
      if (moves_with(operand, changed_registers))
        (operand.is_write ? written : read).insert(place_of_operand(operand));
    }
  }
  return std::ranges::any_of(read, [&](const OperandPlace& place) {
    return !written.contains(place) && std::ranges::any_of(written, [&](const OperandPlace& other) {
      return std::get<0>(other) == std::get<0>(place) && std::get<1>(other) == std::get<1>(place);
    });
  });
}

}  // namespace

LoopShape shape_of_loop(std::span<const Instruction> loop) {
  LoopShape shape{.instructions = static_cast<int>(loop.size())};
  std::uint32_t changed_registers = 0;
  for (const Instruction& instruction : loop) {
    changed_registers |= instruction.written_registers;
    const bool is_inner_branch =
        &instruction != &loop.back() && (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP);
    if (is_inner_branch && instruction.flow == FLOW_BRANCH) ++shape.inner_branches;
    if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_UNKNOWN || instruction.synchronises ||
        (is_inner_branch && instruction.target <= instruction.address)) {
      shape.is_plain = false;
    }
    if (instruction.arithmetic == ARITHMETIC_NONE) continue;
    ++shape.arithmetic;
    shape.is_avx |= instruction.is_avx;
    if (instruction.arithmetic == ARITHMETIC_DIVISION_OR_ROOT) ++shape.divisions;
    shape.vector_bytes = std::max<unsigned>(shape.vector_bytes, instruction.vector_bytes);
    shape.element_bytes = std::max<unsigned>(shape.element_bytes, instruction.element_bytes);
  }
  shape.arithmetic_cycles =
      (shape.arithmetic - shape.divisions) * simple_issue_cycles + shape.divisions * division_issue_cycles;
  shape.chain_cycles = chain_cycles_of(loop, changed_registers);
  shape.updates_in_place = reads_beside_its_writes(loop, changed_registers);
  return shape;
}

}  // namespace numawise
