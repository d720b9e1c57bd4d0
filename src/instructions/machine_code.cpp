#include "instructions/machine_code.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "base/error.hpp"
#include "schedule/module.hpp"

namespace numawise {
namespace {

/// Outlines take about a third as much memory as their code.
constexpr std::size_t most_outlined_bytes = 32 << 20;
/// Decoding more at once would make the recording lose samples.
constexpr std::size_t largest_outlined_function = 1 << 20;
constexpr std::size_t bytes_without_function = 256;

const NumawiseDecoder& installed_decoder() {
#if defined(__aarch64__)
  const char* library = "Capstone";
#else
  const char* library = "Zydis 4";
#endif
  static const auto module = Module<NumawiseDecoder>::load("decoder.so", "numawise_decoder", library);
  if (module.calls == nullptr) {
    throw Error(text("instructions cannot be decoded: {}", module.obstacle),
                "install it and build again, or use the portable tarball");
  }
  return *module.calls;
}

FunctionCode function_code_at(Symbols& symbols, CodeAddress address) {
  if (address.object == no_object) return {};
  const Symbol* symbol = symbols.function_at(address);
  const bool is_usable = symbol != nullptr && symbol->size_bytes <= largest_outlined_function &&
                         address.offset - symbol->start.offset < symbol->size_bytes;
  const CodeAddress start = is_usable ? symbol->start : address;
  const auto bytes = symbols.code_at(start);
  const std::size_t size = is_usable ? symbol->size_bytes : bytes_without_function;
  return {start.offset, bytes.first(std::min(size, bytes.size()))};
}

bool function_holds(const FunctionCode& function, std::uint64_t address) {
  return address - function.start < function.bytes.size();
}

}  // namespace

unsigned scalable_vector_bytes() {
  const int answer = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
  return answer < 0 ? 0 : answer & PR_SVE_VL_LEN_MASK;
}

MachineCode::MachineCode(Symbols& symbols)
    : MachineCode(installed_decoder(), scalable_vector_bytes(),
                  [&symbols](CodeAddress address) { return function_code_at(symbols, address); }) {}

MachineCode::MachineCode(const NumawiseDecoder& decoder, unsigned scalable_bytes,
                         FunctionFinder find_function)
    : decoder_(decoder), scalable_bytes_(scalable_bytes), find_function_(std::move(find_function)) {}

Instruction MachineCode::decode(const FunctionCode& function, std::uint64_t address) const {
  const auto bytes = function.bytes.subspan(address - function.start);
  Instruction instruction;
  decoder_.decode(bytes.data(), bytes.size(), address, scalable_bytes_, &instruction);
  return instruction;
}

const MachineCode::Outline& MachineCode::outline_of(ObjectId object, const FunctionCode& function) {
  const std::size_t size = function.bytes.size();
  const auto known = outlines_.find({object, function.start});
  if (known != outlines_.end() && known->second.starts_block.size() == size) return known->second;
  outlined_bytes_ += std::max(size, 4 * bytes_without_function);
  if (outlined_bytes_ > most_outlined_bytes) {
    outlines_.clear();
    outlined_bytes_ = size;
  }

  Outline outline{std::vector<bool>(size), std::vector<bool>(size)};
  bool follows_branch = true;
  for (std::uint64_t address = function.start; function_holds(function, address);) {
    const Instruction instruction = decode(function, address);
    outline.starts_instruction[address - function.start] = true;
    if (follows_branch) outline.starts_block[address - function.start] = true;
    follows_branch = instruction.flow != FLOW_NEXT;
    address += instruction.length;
    if (instruction.flow != FLOW_BRANCH && instruction.flow != FLOW_JUMP) continue;
    if (!function_holds(function, instruction.target)) continue;
    outline.starts_block[instruction.target - function.start] = true;
    if (instruction.target < address) outline.loops.push_back({instruction.target, address});
  }
  return outlines_[{object, function.start}] = std::move(outline);
}

std::vector<Instruction> MachineCode::rest_of_block(CodeAddress from, std::size_t limit) {
  const FunctionCode function = find_function_(from);
  if (!function_holds(function, from.offset)) return {};
  const Outline& outline = outline_of(from.object, function);
  std::vector<Instruction> block;
  std::uint64_t address = from.offset;
  do {
    block.push_back(decode(function, address));
    address += block.back().length;
  } while (block.size() < limit && block.back().flow == FLOW_NEXT && function_holds(function, address) &&
           !outline.starts_block[address - function.start]);
  return block;
}

std::vector<Instruction> MachineCode::earlier_in_block(CodeAddress before, std::size_t limit) {
  const FunctionCode function = find_function_(before);
  if (!function_holds(function, before.offset)) return {};
  const Outline& outline = outline_of(before.object, function);
  std::size_t byte = before.offset - function.start;
  // Data among the code can put the outline out of step.
  if (!outline.starts_instruction[byte]) return {};
  std::vector<Instruction> block;
  while (block.size() < limit && !outline.starts_block[byte]) {
    if (outline.starts_instruction[--byte]) block.push_back(decode(function, function.start + byte));
  }
  std::reverse(block.begin(), block.end());
  return block;
}

std::optional<CodeRange> MachineCode::loop_around(CodeAddress address) {
  const FunctionCode function = find_function_(address);
  if (!function_holds(function, address.offset)) return std::nullopt;
  const CodeRange* shortest = nullptr;
  for (const CodeRange& loop : outline_of(address.object, function).loops) {
    if (!loop.contains(address.offset)) continue;
    if (shortest == nullptr || loop.end - loop.start < shortest->end - shortest->start) shortest = &loop;
  }
  if (shortest == nullptr) return std::nullopt;
  return *shortest;
}

std::vector<Instruction> MachineCode::instructions_in(ObjectId object, CodeRange range) {
  const FunctionCode function = find_function_({object, range.start});
  std::vector<Instruction> found;
  for (std::uint64_t address = range.start; address < range.end && function_holds(function, address);) {
    found.push_back(decode(function, address));
    address += found.back().length;
  }
  return found;
}

}  // namespace numawise
