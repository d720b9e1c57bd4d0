/* The fields are those of the index by encoding in Arm's "A64 Instruction Set Architecture". */
#include "instructions/modules/aarch64_extensions.h"

typedef struct NumawiseInstruction Instruction;
typedef struct NumawiseOperand Operand;

/* As a base it is the stack pointer, and elsewhere zero. */
enum { REGISTER_31 = 31 };

static unsigned field(uint32_t word, int high, int low) {
  return word >> low & ((1U << (high - low + 1)) - 1);
}

static int64_t with_sign(unsigned value, int bits) {
  return value >> (bits - 1) ? (int64_t)value - (INT64_C(1) << bits) : (int64_t)value;
}

static void mark_written(unsigned number, Instruction* instruction) {
  if (number != REGISTER_31) instruction->written_registers |= UINT32_C(1) << number;
}

/* Every load and store has its base in the same field. */
static Operand* add_operand(uint32_t word, unsigned size_bytes, Instruction* instruction) {
  instruction->operand_count = 1;
  instruction->operands[0] =
      (Operand){.address = {.base = field(word, 9, 5), .index = NO_REGISTER}, .size_bytes = size_bytes};
  return &instruction->operands[0];
}

/* Elements that lie side by side, at an index or else at a multiple of the bytes that are moved. */
static void add_contiguous(uint32_t word, bool has_index, unsigned size_bytes, unsigned element_shift,
                           Instruction* instruction) {
  struct NumawiseSum* address = &add_operand(word, size_bytes, instruction)->address;
  if (!has_index) {
    address->constant = with_sign(field(word, 19, 16), 4) * size_bytes;
  } else if (field(word, 20, 16) != REGISTER_31) {
    address->index = field(word, 20, 16);
    address->scale = 1 << element_shift;
  }
}

/* ldr and str of a vector or a predicate. */
static bool add_whole_register(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  if (field(word, 24, 22) != 6 || (field(word, 15, 13) != 0 && field(word, 15, 13) != 2)) return false;
  const unsigned size_bytes = field(word, 14, 14) ? scalable_bytes : scalable_bytes / 8;
  add_operand(word, size_bytes, instruction)->address.constant =
      with_sign(field(word, 21, 16) << 3 | field(word, 12, 10), 9) * size_bytes;
  return true;
}

static void add_gather(uint32_t word, bool has_scalar_base, Instruction* instruction) {
  add_operand(word, 1U << field(word, 24, 23), instruction)->kind =
      has_scalar_base ? OPERAND_GATHER : OPERAND_HIDDEN;
}

/* By a load's "dtype": the logarithms of an element's size in memory and in the register. */
static const uint8_t shift_in_memory[16] = {0, 0, 0, 0, 2, 1, 1, 1, 1, 1, 2, 2, 0, 0, 0, 3};
static const uint8_t shift_in_register[16] = {0, 1, 2, 3, 3, 1, 2, 3, 3, 2, 2, 3, 3, 2, 1, 3};

static void decode_contiguous_load(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  const unsigned form = field(word, 15, 13);
  const unsigned type = field(word, 24, 21);
  if (form == 2 || form == 3 || form == 5) {
    add_contiguous(word, form != 5, scalable_bytes >> shift_in_register[type] << shift_in_memory[type],
                   shift_in_memory[type], instruction);
  } else if (form >= 6) {
    add_contiguous(word, form == 6, scalable_bytes * (field(word, 22, 21) + 1), field(word, 24, 23),
                   instruction);
  } else if (form <= 1) {
    add_contiguous(word, form == 0, 16U << field(word, 21, 21), field(word, 24, 23), instruction);
  }
}

static void decode_other_load(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  const bool has_64_bit_offsets = field(word, 30, 30);
  const bool bit_15 = field(word, 15, 15);
  const bool bit_21 = field(word, 21, 21);
  const bool bit_22 = field(word, 22, 22);
  if (bit_15 && !bit_22) {
    if (bit_21) add_gather(word, false, instruction);
  } else if (bit_15 && !has_64_bit_offsets) {
    const unsigned size_bytes = 1U << shift_in_memory[field(word, 24, 23) << 2 | field(word, 14, 13)];
    add_operand(word, size_bytes, instruction)->address.constant = (int64_t)field(word, 21, 16) * size_bytes;
  } else if (!has_64_bit_offsets && field(word, 24, 23) == 3) {
    add_whole_register(word, scalable_bytes, instruction);
  } else if (field(word, 24, 23) != 0 || !bit_21) { /* The others are prefetches. */
    add_gather(word, true, instruction);
  }
}

static void decode_store(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  const unsigned form = field(word, 15, 13);
  const unsigned shift = field(word, 24, 23);
  if (add_whole_register(word, scalable_bytes, instruction)) return;
  if (form == 2 || (form == 7 && !field(word, 20, 20))) {
    add_contiguous(word, form == 2, scalable_bytes >> field(word, 22, 21) << shift, shift, instruction);
  } else if (form == 3 || form == 7) {
    add_contiguous(word, form == 3, scalable_bytes * (field(word, 22, 21) + 1), shift, instruction);
  } else {
    add_gather(word, form == 4 || form == 6 || (form == 5 && !field(word, 22, 22)), instruction);
  }
}

static void assign_step(unsigned target, unsigned source, int64_t step, Instruction* instruction) {
  instruction->written_registers = UINT32_C(1) << target;
  instruction->assigned = target;
  instruction->value = (struct NumawiseSum){.constant = step, .base = source, .index = NO_REGISTER};
}

/* The few that write a general register. */
static void decode_counting(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  const unsigned target = field(word, 4, 0);
  if ((word & 0xff30fbe0) == 0x0430e3e0 &&
      target != REGISTER_31) { /* incd, decd and so on, of all elements */
    const int64_t step = (int64_t)(scalable_bytes >> field(word, 23, 22)) * (field(word, 19, 16) + 1);
    assign_step(target, target, field(word, 10, 10) ? -step : step, instruction);
  } else if ((word & 0xffe0f800) == 0x04205000) { /* addvl */
    assign_step(target, field(word, 20, 16), with_sign(field(word, 10, 5), 6) * scalable_bytes, instruction);
  } else if ((word & 0xff20e000) == 0x0420e000 || /* cntd, sqincd and so on */
             (word & 0xff20f000) == 0x04205000 || /* addpl, rdvl */
             (word & 0xff38c000) == 0x25208000 || /* cntp */
             (word & 0xff38f800) == 0x25288800 || /* incp and so on */
             (word & 0xff2ee000) == 0x0520a000) { /* lasta, clasta and so on */
    mark_written(target, instruction);
  }
}

static void decode_arithmetic(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  const unsigned form = field(word, 15, 13);
  const unsigned operation = field(word, 20, 16);
  const bool is_fused = field(word, 21, 21);
  if (!is_fused && ((form == 4 && (operation == 12 || operation == 13)) || (form == 5 && operation == 13))) {
    instruction->arithmetic = ARITHMETIC_DIVISION_OR_ROOT;
  } else if (is_fused || form == 0 || form == 4) {
    instruction->arithmetic = ARITHMETIC_SIMPLE;
  } else {
    return;
  }
  instruction->element_bytes = 1U << field(word, 23, 22);
  instruction->vector_bytes = scalable_bytes;
}

static void decode_scalable(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  switch (field(word, 31, 29)) {
    case 4:
    case 6: decode_other_load(word, scalable_bytes, instruction); break;
    case 5: decode_contiguous_load(word, scalable_bytes, instruction); break;
    case 7:
      decode_store(word, scalable_bytes, instruction);
      instruction->operands[0].is_write = true;
      break;
    case 3:
      if (field(word, 24, 24)) decode_arithmetic(word, scalable_bytes, instruction);
      break;
    default: decode_counting(word, scalable_bytes, instruction);
  }
}

bool decode_extension(uint32_t word, unsigned scalable_bytes, Instruction* instruction) {
  if (field(word, 28, 25) == 2) {
    decode_scalable(word, scalable_bytes, instruction);
    return true;
  }
  const bool is_update = (word & 0x3f200c00) == 0x38200000; /* ldadd, swp and so on, and ldapr */
  const bool is_exchange = (word & 0x3fa07c00) == 0x08a07c00;
  if (!is_update && !is_exchange) return false;
  instruction->synchronises = is_exchange || field(word, 15, 12) != 12;
  add_operand(word, 1U << field(word, 31, 30), instruction)->is_write = instruction->synchronises;
  mark_written(is_exchange ? field(word, 20, 16) : field(word, 4, 0), instruction);
  return true;
}
