/* The decoder for aarch64, which is Capstone. Version 4 is often wrong about which operands are written, so
 * that is taken from the instruction's name. */
#include "instructions/decoder_module.h"

#ifdef WITH_DECODER
#include <capstone/capstone.h>
#include <string.h>

#include "instructions/modules/aarch64_extensions.h"

typedef struct NumawiseInstruction Instruction;
typedef struct NumawiseSum Sum;

static bool is_between(unsigned name, unsigned first, unsigned last) { return name >= first && name <= last; }

static uint8_t general_number(unsigned name) {
  if (is_between(name, ARM64_REG_X0, ARM64_REG_X28)) return name - ARM64_REG_X0;
  if (is_between(name, ARM64_REG_W0, ARM64_REG_W30)) return name - ARM64_REG_W0;
  if (name == ARM64_REG_X29) return 29;
  if (name == ARM64_REG_X30) return 30;
  return name == ARM64_REG_SP || name == ARM64_REG_WSP ? 31 : NO_REGISTER;
}

static bool has_32_bits(unsigned name) {
  return is_between(name, ARM64_REG_W0, ARM64_REG_W30) || name == ARM64_REG_WZR || name == ARM64_REG_WSP;
}

/* The names of the vector registers: the first five are for 1, 2, 4, 8 and 16 bytes. */
static const unsigned vector_names[] = {ARM64_REG_B0, ARM64_REG_H0, ARM64_REG_S0,
                                        ARM64_REG_D0, ARM64_REG_Q0, ARM64_REG_V0};

static uint32_t vector_bit(unsigned name) {
  for (size_t kind = 0; kind < sizeof vector_names / sizeof *vector_names; ++kind) {
    if (is_between(name, vector_names[kind], vector_names[kind] + 31)) {
      return UINT32_C(1) << (name - vector_names[kind]);
    }
  }
  return 0;
}

static unsigned bytes_of(const cs_arm64_op* operand) {
  for (unsigned shift = 0; shift < 5; ++shift) {
    if (is_between(operand->reg, vector_names[shift], vector_names[shift] + 31)) return 1U << shift;
  }
  if (vector_bit(operand->reg) == 0) return has_32_bits(operand->reg) ? 4 : 8;
  const arm64_vas shape = operand->vas;
  return shape == ARM64_VAS_16B || shape == ARM64_VAS_8H || shape == ARM64_VAS_4S || shape == ARM64_VAS_2D
             ? 16
             : 8;
}

/* `names` has a blank before and after each name. */
static bool is_one_of(const char* name, const char* names) {
  const size_t length = strlen(name);
  for (const char* found = strstr(names, name); found != NULL; found = strstr(found + 1, name)) {
    if (found[-1] == ' ' && found[length] == ' ') return true;
  }
  return false;
}

static bool begins_with(const char* name, const char* start) {
  return strncmp(name, start, strlen(start)) == 0;
}

static bool is_exclusive_store(const char* name) {
  return begins_with(name, "stx") || begins_with(name, "stlx");
}

static void find_registers(const cs_insn* decoded, Instruction* instruction) {
  const cs_arm64* detail = &decoded->detail->arm64;
  const char* name = decoded->mnemonic;
  int written = 1;
  if (begins_with(name, "ld")) written = detail->op_count;
  if ((begins_with(name, "st") && !is_exclusive_store(name)) || instruction->flow != FLOW_NEXT ||
      is_one_of(name, " cmp cmn tst ccmp ccmn fcmp fcmpe fccmp fccmpe msr ")) {
    written = 0;
  }
  for (int at = 0; at < detail->op_count && detail->operands[at].type != ARM64_OP_MEM; ++at) {
    if (detail->operands[at].type != ARM64_OP_REG) continue;
    const unsigned operand = detail->operands[at].reg;
    if (at >= written || is_one_of(name, " fmla fmls bsl bit bif "))
      instruction->read_vectors |= vector_bit(operand);
    if (at >= written) continue;
    instruction->written_vectors |= vector_bit(operand);
    if (general_number(operand) != NO_REGISTER) {
      instruction->written_registers |= UINT32_C(1) << general_number(operand);
    }
  }
}

/* Sets the sum's index, with the shift and the extension of `operand`. */
static bool set_index(Sum* sum, unsigned name, const cs_arm64_op* operand, int sign) {
  const bool is_shifted = operand->shift.type != ARM64_SFT_INVALID;
  if (is_shifted && (operand->shift.type != ARM64_SFT_LSL || operand->shift.value > 30)) return false;
  sum->index = general_number(name);
  sum->scale = sign * (is_shifted ? 1 << operand->shift.value : 1);
  if (operand->ext == ARM64_EXT_SXTW) sum->index_width = INDEX_SIGNED_32;
  if (operand->ext == ARM64_EXT_UXTW) sum->index_width = INDEX_UNSIGNED_32;
  return operand->ext != ARM64_EXT_UXTB && operand->ext != ARM64_EXT_UXTH && operand->ext != ARM64_EXT_SXTB &&
         operand->ext != ARM64_EXT_SXTH && vector_bit(name) == 0;
}

static bool add_term(Sum* sum, const cs_arm64_op* term, int sign) {
  if (term->type == ARM64_OP_REG) return set_index(sum, term->reg, term, sign);
  const unsigned shift = term->shift.type == ARM64_SFT_LSL ? term->shift.value : 0;
  sum->constant = sign * (int64_t)((uint64_t)term->imm << shift);
  return term->type == ARM64_OP_IMM;
}

static unsigned bytes_moved(const cs_insn* decoded, int registers) {
  const char* name = decoded->mnemonic;
  const cs_arm64_op* last = &decoded->detail->arm64.operands[registers - 1];
  if (is_exclusive_store(name)) --registers;
  switch (name[strlen(name) - 1]) {
    case 'b': return 1;
    case 'h': return 2;
    case 'w': return 4 * registers;
    default: break;
  }
  /* One lane, or one element for all lanes. Its type follows the dot. */
  const char* type = strchr(decoded->op_str, '.');
  if (type != NULL && (last->vector_index >= 0 || name[3] == 'r')) {
    type += strspn(type, ".0123456789");
    return (*type == 'b' ? 1 : *type == 'h' ? 2 : *type == 's' ? 4 : 8) * registers;
  }
  return bytes_of(last) * registers;
}

static void find_memory(const cs_insn* decoded, Instruction* instruction) {
  const cs_arm64* detail = &decoded->detail->arm64;
  int at = 0;
  while (at < detail->op_count && detail->operands[at].type == ARM64_OP_REG) ++at;
  if (at == 0 || at == detail->op_count) return;
  const cs_arm64_op* memory = &detail->operands[at];
  struct NumawiseOperand* operand = &instruction->operands[instruction->operand_count++];
  operand->size_bytes = bytes_moved(decoded, at);
  operand->is_write = decoded->mnemonic[0] == 's';
  if (memory->type != ARM64_OP_MEM) {
    operand->address =
        (Sum){.constant = memory->imm, .base = NO_REGISTER, .index = NO_REGISTER, .is_in_object = true};
    return;
  }
  operand->address.base = general_number(memory->mem.base);
  operand->address.constant = memory->mem.disp;
  set_index(&operand->address, memory->mem.index, memory, 1);
  const bool advances_afterwards = at + 1 < detail->op_count;
  if (!advances_afterwards && !detail->writeback) return;
  instruction->assigned = operand->address.base;
  instruction->written_registers |= UINT32_C(1) << instruction->assigned;
  instruction->value = operand->address;
  if (advances_afterwards) add_term(&instruction->value, &detail->operands[at + 1], 1);
}

static bool find_sum(const cs_insn* decoded, Sum* sum) {
  const cs_arm64_op* operands = decoded->detail->arm64.operands;
  const char* name = decoded->mnemonic;
  *sum = (Sum){.base = NO_REGISTER, .index = NO_REGISTER};
  if (is_one_of(name, " add adds sub subs ")) {
    sum->base = general_number(operands[1].reg);
    return add_term(sum, &operands[2], name[0] == 'a' ? 1 : -1);
  }
  if (is_one_of(name, " lsl ")) {
    return operands[2].type == ARM64_OP_IMM && operands[2].imm < 31 &&
           add_term(sum, &operands[1], 1 << operands[2].imm);
  }
  sum->is_in_object = is_one_of(name, " adr adrp ");
  if (is_one_of(name, " sxtw ")) sum->index_width = INDEX_SIGNED_32;
  return is_one_of(name, " mov movz sxtw adr adrp ") && add_term(sum, &operands[1], 1);
}

static void find_assignment(const cs_insn* decoded, Instruction* instruction) {
  if (instruction->written_registers == 0 || !find_sum(decoded, &instruction->value)) return;
  const unsigned target = decoded->detail->arm64.operands[0].reg;
  instruction->assigned = general_number(target);
  instruction->assigns_32_bits = has_32_bits(target);
}

static void find_flow(const cs_insn* decoded, Instruction* instruction) {
  const cs_arm64* detail = &decoded->detail->arm64;
  const char* name = decoded->mnemonic;
  if (is_one_of(name, " bl svc ") || begins_with(name, "blr")) instruction->flow = FLOW_CALL;
  if (begins_with(name, "br") || begins_with(name, "ret")) instruction->flow = FLOW_UNKNOWN;
  if (is_one_of(name, " b ")) instruction->flow = FLOW_JUMP;
  if (begins_with(name, "b.") || is_one_of(name, " cbz cbnz tbz tbnz ")) instruction->flow = FLOW_BRANCH;
  if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) {
    instruction->target = (uint64_t)detail->operands[detail->op_count - 1].imm;
  }
}

static void find_arithmetic(const cs_insn* decoded, Instruction* instruction) {
  if (is_one_of(decoded->mnemonic, " fdiv fsqrt ")) {
    instruction->arithmetic = ARITHMETIC_DIVISION_OR_ROOT;
  } else if (is_one_of(
                 decoded->mnemonic,
                 " fadd fsub fabd fmul fnmul fmadd fmsub fnmadd fnmsub fmla fmls fmin fmax fminnm fmaxnm ")) {
    instruction->arithmetic = ARITHMETIC_SIMPLE;
  } else {
    return;
  }
  const cs_arm64_op* result = &decoded->detail->arm64.operands[0];
  instruction->vector_bytes = bytes_of(result);
  instruction->element_bytes = result->vas == ARM64_VAS_INVALID                             ? bytes_of(result)
                               : result->vas == ARM64_VAS_2D                                ? 8
                               : result->vas == ARM64_VAS_2S || result->vas == ARM64_VAS_4S ? 4
                                                                                            : 2;
}

/* Null if the bytes are no instruction. It is valid until the next call. */
static const cs_insn* disassemble(const uint8_t* code, size_t size, uint64_t address) {
  static csh handle;
  static cs_insn* decoded;
  if (decoded == NULL) {
    if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK) return NULL;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoded = cs_malloc(handle);
  }
  return decoded != NULL && cs_disasm_iter(handle, &code, &size, &address, decoded) ? decoded : NULL;
}

static void decode(const uint8_t* code, size_t size, uint64_t address, unsigned scalable_bytes,
                   Instruction* instruction) {
  *instruction = (Instruction){.address = address, .length = 4, .assigned = NO_REGISTER};
  uint32_t word = 0;
  memcpy(&word, code, size < sizeof word ? size : sizeof word);
  if (decode_extension(word, scalable_bytes, instruction)) return;
  const cs_insn* decoded = disassemble(code, size, address);
  if (decoded == NULL) {
    instruction->written_registers = UINT32_MAX;
    return;
  }
  const char* name = decoded->mnemonic;
  find_flow(decoded, instruction);
  find_registers(decoded, instruction);
  if (begins_with(name, "ld") || begins_with(name, "st")) {
    find_memory(decoded, instruction);
  } else {
    find_assignment(decoded, instruction);
    find_arithmetic(decoded, instruction);
  }
  instruction->synchronises = is_exclusive_store(name) || is_one_of(name, " yield wfe isb ");
}

const struct NumawiseDecoder numawise_decoder = {decode};
#endif
