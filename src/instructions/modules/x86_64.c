/* The decoder for x86-64, which is Zydis. */
#include "instructions/decoder_module.h"

#ifdef WITH_DECODER
#include <Zydis/Zydis.h>
#include <string.h>

typedef struct NumawiseInstruction Instruction;
typedef struct NumawiseSum Sum;

static uint8_t general_number(ZydisRegister name) {
  /* In Zydis's order: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 and so on. */
  static const uint8_t dwarf[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? dwarf[whole - ZYDIS_REGISTER_RAX]
                                                                    : NO_REGISTER;
}

static uint32_t vector_bit(ZydisRegister name) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
  const bool is_vector =
      kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM;
  return is_vector ? UINT32_C(1) << (uint8_t)ZydisRegisterGetId(name) : 0;
}

static Sum sum_of_memory(const ZydisDecodedOperandMem* memory, const Instruction* instruction) {
  Sum sum = {.constant = memory->disp.value,
             .scale = memory->scale,
             .base = general_number(memory->base),
             .index = general_number(memory->index),
             .is_in_object = memory->base == ZYDIS_REGISTER_RIP};
  if (sum.is_in_object) sum.constant += (int64_t)(instruction->address + instruction->length);
  return sum;
}

static bool only_names_memory(const ZydisDecodedInstruction* decoded) {
  switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE: return true;
    default: return false;
  }
}

static void add_memory(const ZydisDecodedInstruction* decoded, const ZydisDecodedOperand* operand,
                       Instruction* instruction) {
  const ZydisDecodedOperandMem* memory = &operand->mem;
  if (memory->type != ZYDIS_MEMOP_TYPE_MEM && memory->type != ZYDIS_MEMOP_TYPE_VSIB) return;
  /* push, pop, call and ret use the top of the stack, which is in the cache. */
  if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && memory->segment == ZYDIS_REGISTER_SS) return;
  if (only_names_memory(decoded) || instruction->operand_count == 2) return;
  struct NumawiseOperand* added = &instruction->operands[instruction->operand_count++];
  added->address = sum_of_memory(memory, instruction);
  added->size_bytes = operand->size / 8;
  added->is_write = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) added->kind = OPERAND_GATHER;
  if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
      decoded->address_width != 64) {
    added->kind = OPERAND_HIDDEN;
  }
}

static void add_register(const ZydisDecodedOperand* operand, Instruction* instruction) {
  const uint8_t number = general_number(operand->reg.value);
  if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
    instruction->read_vectors |= vector_bit(operand->reg.value);
  }
  if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
    instruction->written_vectors |= vector_bit(operand->reg.value);
    if (number != NO_REGISTER) instruction->written_registers |= UINT32_C(1) << number;
  }
}

static bool are_same_register(const ZydisDecodedOperand* left, const ZydisDecodedOperand* right) {
  return left->type == ZYDIS_OPERAND_TYPE_REGISTER && right->type == ZYDIS_OPERAND_TYPE_REGISTER &&
         left->reg.value == right->reg.value;
}

/* Adds an immediate or a general register to the sum. */
static bool add_term(Sum* sum, const ZydisDecodedOperand* term, int sign) {
  if (term->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    sum->constant = sign * term->imm.value.s;
    return true;
  }
  if (term->type != ZYDIS_OPERAND_TYPE_REGISTER || term->size < 32) return false;
  sum->index = general_number(term->reg.value);
  sum->scale = sign;
  return sum->index != NO_REGISTER;
}

/* The new value of the first operand, which is the general register `own`, if that is a sum. */
static bool find_sum(ZydisMnemonic mnemonic, const ZydisDecodedOperand* operands, uint8_t own,
                     Instruction* instruction) {
  Sum* sum = &instruction->value;
  *sum = (Sum){.base = own, .index = NO_REGISTER};
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD: return add_term(sum, &operands[1], 1);
    case ZYDIS_MNEMONIC_SUB: return add_term(sum, &operands[1], -1);
    case ZYDIS_MNEMONIC_INC: sum->constant = 1; return true;
    case ZYDIS_MNEMONIC_DEC: sum->constant = -1; return true;
    case ZYDIS_MNEMONIC_LEA: *sum = sum_of_memory(&operands[1].mem, instruction); return true;
    default: break;
  }
  sum->base = NO_REGISTER;
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV: return add_term(sum, &operands[1], 1);
    case ZYDIS_MNEMONIC_XOR: return are_same_register(&operands[0], &operands[1]);
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_MOVSXD: sum->index_width = INDEX_SIGNED_32; return add_term(sum, &operands[1], 1);
    case ZYDIS_MNEMONIC_SHL:
      return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u < 31 &&
             add_term(sum, &operands[0], 1 << operands[1].imm.value.u);
    default: return false;
  }
}

static void find_assignment(const ZydisDecodedInstruction* decoded, const ZydisDecodedOperand* operands,
                            Instruction* instruction) {
  if (decoded->operand_count == 0 || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return;
  const uint8_t own = general_number(operands[0].reg.value);
  if (own == NO_REGISTER || operands[0].size < 32) return;
  if (!find_sum(decoded->mnemonic, operands, own, instruction)) return;
  instruction->assigned = own;
  instruction->assigns_32_bits = operands[0].size == 32;
}

static void find_flow(const ZydisDecodedInstruction* decoded, const ZydisDecodedOperand* first,
                      Instruction* instruction) {
  const ZydisInstructionCategory category = decoded->meta.category;
  if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_SYSCALL) {
    instruction->flow = FLOW_CALL;
  } else if (category == ZYDIS_CATEGORY_RET) {
    instruction->flow = FLOW_UNKNOWN;
  } else if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) {
    instruction->flow = FLOW_UNKNOWN;
    if (decoded->operand_count == 0 || first->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return;
    instruction->flow = category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH : FLOW_JUMP;
    instruction->target = instruction->address + instruction->length + first->imm.value.u;
  }
}

static bool begins_with(const char* name, const char* start) {
  return strncmp(name, start, strlen(start)) == 0;
}

/* The names of SSE and AVX are regular: [v], the operation, s for scalar or p for packed, and the type. */
static void find_arithmetic(const ZydisDecodedInstruction* decoded, const ZydisDecodedOperand* operands,
                            Instruction* instruction) {
  static const char* const simple[] = {"add",   "sub",   "mul",    "min",   "max",
                                       "fmadd", "fmsub", "fnmadd", "fnmsub"};
  if (instruction->written_vectors == 0) return;
  const char* name = ZydisMnemonicGetString(decoded->mnemonic);
  const bool has_three_operands = *name == 'v';
  if (has_three_operands) ++name;
  const char* suffix = name + strlen(name) - 2;
  const ZydisDecodedOperand* last = &operands[decoded->operand_count_visible - 1];
  /* These write a new number, though they keep the other lanes or name a register to read. */
  if (begins_with(name, "cvtsi2") ||
      ((begins_with(name, "xor") || begins_with(name, "pxor")) && are_same_register(last, last - 1))) {
    instruction->read_vectors = 0;
  } else if (begins_with(name, "sqrts") || begins_with(name, "cvtss2") || begins_with(name, "cvtsd2")) {
    instruction->read_vectors = last->type == ZYDIS_OPERAND_TYPE_REGISTER ? vector_bit(last->reg.value) : 0;
  }
  if ((suffix[0] != 's' && suffix[0] != 'p') || (suffix[1] != 's' && suffix[1] != 'd')) return;
  for (size_t at = 0; at < sizeof simple / sizeof *simple; ++at) {
    if (begins_with(name, simple[at])) instruction->arithmetic = ARITHMETIC_SIMPLE;
  }
  if (begins_with(name, "div") || begins_with(name, "sqrt"))
    instruction->arithmetic = ARITHMETIC_DIVISION_OR_ROOT;
  if (instruction->arithmetic == ARITHMETIC_NONE) return;
  instruction->is_avx = has_three_operands;
  instruction->element_bytes = suffix[1] == 's' ? 4 : 8;
  instruction->vector_bytes = suffix[0] == 's'     ? instruction->element_bytes
                              : has_three_operands ? decoded->avx.vector_length / 8
                                                   : 16;
}

static void decode(const uint8_t* code, size_t size, uint64_t address, unsigned scalable_bytes,
                   Instruction* instruction) {
  (void)scalable_bytes;
  *instruction = (Instruction){.address = address, .length = 1, .assigned = NO_REGISTER};
  ZydisDecoder decoder;
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &decoded, operands))) {
    instruction->written_registers = UINT32_MAX;
    return;
  }
  instruction->length = decoded.length;
  for (int at = 0; at < decoded.operand_count; ++at) {
    if (operands[at].type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory(&decoded, &operands[at], instruction);
    if (operands[at].type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(&operands[at], instruction);
  }
  instruction->repeats =
      (decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
  instruction->synchronises = (decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
                              decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE ||
                              (decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->operand_count > 0);
  find_assignment(&decoded, operands, instruction);
  find_flow(&decoded, &operands[0], instruction);
  find_arithmetic(&decoded, operands, instruction);
}

const struct NumawiseDecoder numawise_decoder = {decode};
#endif
