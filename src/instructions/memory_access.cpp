#include "instructions/memory_access.hpp"

#include <algorithm>

#include "instructions/register_values.hpp"

// A CPU takes an interrupt when the instruction that it was waiting for has finished, so a sample lies just
// after the slow access. An emulator takes it only between blocks. A sample at the start of a block therefore
// says no more than that the thread is in this code, and the accesses that follow get such samples in turn.
namespace numawise {
namespace {

/// Quick instructions that may finish together with a slow access.
constexpr std::size_t most_instructions_after_access = 3;
/// How far back the registers of an access are traced.
constexpr std::size_t traced_instructions = 12;
constexpr std::size_t most_instructions_ahead = 96;
constexpr int most_blocks_ahead = 4;
constexpr std::size_t longest_chase_bytes = 512;
/// They take 140 bytes each.
constexpr std::size_t most_kept_instructions = 100'000;
/// An unscaled register below this is taken for an offset, and not for a pointer.
constexpr std::uint64_t lowest_likely_pointer = std::uint64_t{1} << 32;

/// An access that samples at one address may stand for.
struct AccessCandidate {
  std::size_t position = 0;  ///< Of its instruction in the path.
  NumawiseOperand operand{};
  /// It loads the address of its own next execution, as in `node = node->next`.
  bool chases_pointers = false;
};

/// What is the same for all samples at one address.
struct SampleSite {
  std::vector<Instruction> path{};  ///< What is executed around the sample, in order.
  std::size_t sample_position = 0;  ///< The instructions before this one have been executed.
  bool is_whole_loop = false;       ///< The path starts at the sample and leads back to it.
  std::vector<AccessCandidate> candidates{};
  std::size_t turn = 0;
};

std::uint32_t register_bit(std::uint8_t number) { return number == NO_REGISTER ? 0 : 1U << number; }

bool are_same_sum(const NumawiseSum& left, const NumawiseSum& right) {
  return left.base == right.base && left.index == right.index && left.constant == right.constant &&
         (left.index == NO_REGISTER || left.scale == right.scale);
}

/// Whether the path writes to the place that `address` names at its start.
bool is_written_in(std::span<const Instruction> path, NumawiseSum address) {
  for (const Instruction& instruction : path) {
    for (const NumawiseOperand& operand : std::span(instruction.operands, instruction.operand_count)) {
      if (operand.is_write && are_same_sum(operand.address, address)) return true;
    }
    const std::uint32_t changed =
        instruction.written_registers & (register_bit(address.base) | register_bit(address.index));
    if (changed == 0) continue;
    const NumawiseSum& value = instruction.value;
    const bool is_step = value.base == instruction.assigned && value.index == NO_REGISTER;
    if (changed != register_bit(instruction.assigned) || !is_step) break;
    if (address.base == instruction.assigned) address.constant -= value.constant;
    if (address.index == instruction.assigned) address.constant -= value.constant * address.scale;
  }
  return false;
}

void add_candidates(SampleSite& site, std::size_t position) {
  const Instruction& instruction = site.path[position];
  for (NumawiseOperand operand : std::span(instruction.operands, instruction.operand_count)) {
    operand.is_write = is_written_in(std::span(site.path).subspan(position), operand.address);
    site.candidates.push_back({position, operand});
  }
}

/// The position of the access that a sample inside a block was waiting for.
std::optional<std::size_t> awaited_access(const SampleSite& site) {
  const Instruction& next = site.path[site.sample_position];
  if (next.repeats) return site.sample_position;
  for (std::size_t back = 1; back <= std::min(site.sample_position, most_instructions_after_access + 1);
       ++back) {
    const Instruction& earlier = site.path[site.sample_position - back];
    if (earlier.operand_count > 0) return site.sample_position - back;
    if (earlier.arithmetic != ARITHMETIC_NONE) return std::nullopt;
  }
  // Some CPUs give up a slow access in order to take the interrupt.
  if (next.operand_count > 0) return site.sample_position;
  return std::nullopt;
}

/// Some address in the array, for an access whose index is unknown.
std::optional<std::uint64_t> array_start(NumawiseSum sum, const RegisterValues& values, bool is_gather) {
  const bool is_either_the_pointer = !is_gather && sum.scale == 1;
  if (is_either_the_pointer && !values.value_of(sum.base)) sum.base = sum.index;
  sum.index = NO_REGISTER;
  // a[i - 1] has a negative constant, which would lead out of the array.
  sum.constant = std::max<std::int64_t>(sum.constant, 0);
  const auto start = values.value_of(sum);
  if (!start || *start == 0 || (is_either_the_pointer && *start < lowest_likely_pointer)) return std::nullopt;
  return start;
}

class DecodingAddressSource : public AddressSource {
 public:
  explicit DecodingAddressSource(MachineCode code) : code_(std::move(code)) {}

  std::optional<MemoryAccess> access_at(CodeAddress at, const Registers& registers) override {
    SampleSite& site = site_at(at);
    const RegisterValues sampled(registers, at);
    for (std::size_t tries = 0; tries < site.candidates.size(); ++tries) {
      const AccessCandidate& candidate = site.candidates[site.turn++ % site.candidates.size()];
      if (auto access = locate(site, candidate, sampled)) {
        access->size_bytes = candidate.operand.size_bytes;
        access->is_write = candidate.operand.is_write;
        access->instruction = {at.object, site.path[candidate.position].address};
        return access;
      }
    }
    return std::nullopt;
  }

 private:
  SampleSite& site_at(CodeAddress at) {
    if (const auto known = sites_.find(at); known != sites_.end()) return known->second;
    if (kept_instructions_ > most_kept_instructions) {
      sites_.clear();
      kept_instructions_ = 0;
    }
    SampleSite site{.path = code_.earlier_in_block(at, traced_instructions)};
    if (site.path.empty()) {
      look_ahead(at, site);
    } else {
      look_back(at, site);
    }
    for (AccessCandidate& candidate : site.candidates) {
      candidate.chases_pointers = chases_pointers(at.object, site.path[candidate.position]);
    }
    if (site.candidates.empty()) site.path.clear();
    site.path.shrink_to_fit();
    kept_instructions_ += site.path.size() + 1;
    return sites_.emplace(at, std::move(site)).first->second;
  }

  void look_back(CodeAddress at, SampleSite& site) {
    site.sample_position = site.path.size();
    const auto rest = code_.rest_of_block(at, traced_instructions);
    site.path.insert(site.path.end(), rest.begin(), rest.end());
    if (const auto position = awaited_access(site)) add_candidates(site, *position);
  }

  /// Follows the likely way, on which loops go on and other branches are not taken, to the first accesses.
  void look_ahead(CodeAddress at, SampleSite& site) {
    std::uint64_t next = at.offset;
    for (int blocks = 0; blocks < most_blocks_ahead && site.candidates.empty() && !site.is_whole_loop;
         ++blocks) {
      const std::size_t first = site.path.size();
      const auto block = code_.rest_of_block({at.object, next}, most_instructions_ahead);
      if (block.empty()) break;
      site.path.insert(site.path.end(), block.begin(), block.end());
      const std::size_t end = block.front().repeats ? first + 1 : site.path.size();
      for (std::size_t position = first; position < end; ++position) add_candidates(site, position);
      const Instruction& last = block.back();
      if (last.flow == FLOW_CALL || last.flow == FLOW_UNKNOWN) break;
      const bool is_taken =
          last.flow == FLOW_JUMP || (last.flow == FLOW_BRANCH && last.target <= last.address);
      next = is_taken ? last.target : last.address + last.length;
      site.is_whole_loop = next == at.offset;
    }
    // Spilled registers and constants are in the cache, so the arrays are the better guess.
    const auto is_cached = [](const AccessCandidate& candidate) {
      const NumawiseOperand& operand = candidate.operand;
      return operand.address.index == NO_REGISTER && (operand.address.base == stack_pointer_register ||
                                                      (operand.address.is_in_object && !operand.is_write));
    };
    if (!std::ranges::all_of(site.candidates, is_cached)) std::erase_if(site.candidates, is_cached);
  }

  bool chases_pointers(ObjectId object, const Instruction& load) {
    const std::uint8_t pointer = load.operands[0].address.base;
    const auto changes_pointer = [&](const Instruction& instruction) {
      return (instruction.written_registers & register_bit(pointer)) != 0;
    };
    const auto loads_pointer = [&](const Instruction& instruction) {
      return instruction.operand_count == 1 && instruction.operands[0].address.base == pointer &&
             instruction.assigned != pointer;
    };
    if (!changes_pointer(load) || !loads_pointer(load)) return false;
    const auto loop = code_.loop_around({object, load.address});
    if (!loop || loop->end - loop->start > longest_chase_bytes) return false;
    return std::ranges::all_of(code_.instructions_in(object, *loop), [&](const Instruction& instruction) {
      return !changes_pointer(instruction) || loads_pointer(instruction);
    });
  }

  /// The registers before path[position], from those after the whole path. Going back loses what was
  /// overwritten, and coming forwards again recomputes some of that.
  RegisterValues values_before(std::span<const Instruction> path, std::size_t position,
                               RegisterValues values) {
    for (std::size_t at = path.size(); at > position; --at) values.undo(path[at - 1]);
    const NumawiseOperand& first = path[position].operands[0];
    if (values.value_of(first.address)) return values;
    trace_.assign(1, values);
    for (std::size_t at = position; at > 0 && trace_.size() <= traced_instructions; --at) {
      values.undo(path[at - 1]);
      trace_.push_back(values);
    }
    for (std::size_t back = trace_.size() - 1; back > 0; --back) {
      values.execute(path[position - back]);
      values.complete_from(trace_[back - 1]);
    }
    return values;
  }

  std::optional<MemoryAccess> locate(const SampleSite& site, const AccessCandidate& candidate,
                                     const RegisterValues& sampled) {
    const NumawiseOperand& operand = candidate.operand;
    if (operand.kind == OPERAND_HIDDEN) return std::nullopt;
    const std::span path(site.path);
    const bool has_run = candidate.position < site.sample_position;
    RegisterValues values = sampled;
    if (has_run) values = values_before(path.first(site.sample_position), candidate.position, sampled);
    for (std::size_t at = site.sample_position; at < candidate.position; ++at) values.execute(path[at]);

    if (operand.kind == OPERAND_PLAIN) {
      auto address = values.value_of(operand.address);
      // An index that this pass has yet to load is often still there from the previous pass.
      if (!address && site.is_whole_loop) {
        address = values_before(path, candidate.position, sampled).value_of(operand.address);
      }
      // A string instruction leaves its pointers just after its last element.
      if (!address && has_run && path[candidate.position].repeats &&
          candidate.position + 1 == site.sample_position) {
        if (const auto end = sampled.value_of(operand.address)) address = *end - operand.size_bytes;
      }
      if (address) return MemoryAccess{.address = *address};
    }
    const auto nearby = candidate.chases_pointers
                            ? sampled.value_of(operand.address.base)
                            : array_start(operand.address, values, operand.kind == OPERAND_GATHER);
    if (!nearby || *nearby == 0) return std::nullopt;
    return MemoryAccess{.address = *nearby, .is_exact = false};
  }

  MachineCode code_;
  std::map<CodeAddress, SampleSite> sites_;
  std::size_t kept_instructions_ = 0;
  std::vector<RegisterValues> trace_;  ///< Kept for its memory only.
};

}  // namespace

std::unique_ptr<AddressSource> decoding_address_source(Symbols& symbols) {
  return decoding_address_source(MachineCode(symbols));
}

std::unique_ptr<AddressSource> decoding_address_source(MachineCode code) {
  return std::make_unique<DecodingAddressSource>(std::move(code));
}

}  // namespace numawise
