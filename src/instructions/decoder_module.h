/* What lib/numawise/decoder.so says about one instruction, in terms that fit every architecture. Registers
 * have their DWARF numbers, and addresses are those of the ELF file. */
#ifndef NUMAWISE_INSTRUCTIONS_DECODER_MODULE_H
#define NUMAWISE_INSTRUCTIONS_DECODER_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_REGISTER = UINT8_MAX };

enum NumawiseIndexWidth { INDEX_64, INDEX_UNSIGNED_32, INDEX_SIGNED_32 };

/* base + index * scale + constant. */
struct NumawiseSum {
  int64_t constant;
  int32_t scale;
  uint8_t base;
  uint8_t index;
  uint8_t index_width;
  bool is_in_object; /* The constant is an address in the file, which moves with the object. */
};

enum NumawiseOperandKind {
  OPERAND_PLAIN,
  OPERAND_GATHER, /* A vector of indices is added to the sum. */
  OPERAND_HIDDEN  /* Its base is no general register: a segment, or a vector of addresses. */
};

/* Memory that an instruction really reads or writes: not that of lea, a nop or a prefetch. */
struct NumawiseOperand {
  struct NumawiseSum address; /* In terms of the registers before the instruction. */
  uint16_t size_bytes;
  uint8_t kind;
  bool is_write;
};

enum NumawiseFlow {
  FLOW_NEXT,
  FLOW_BRANCH, /* To the target, or to the next instruction. */
  FLOW_JUMP,   /* To the target. */
  FLOW_CALL,
  FLOW_UNKNOWN /* A return or an indirect jump. */
};

/* Of floating-point numbers. */
enum NumawiseArithmetic { ARITHMETIC_NONE, ARITHMETIC_SIMPLE, ARITHMETIC_DIVISION_OR_ROOT };

struct NumawiseInstruction {
  uint64_t address;
  uint64_t target;
  struct NumawiseOperand operands[2];
  struct NumawiseSum value; /* What the register `assigned` gets. */
  uint32_t written_registers;
  /* Lanes that a scalar instruction merely passes on do not count as read. */
  uint32_t read_vectors;
  uint32_t written_vectors;
  uint16_t vector_bytes; /* Of its arithmetic. For a scalar it equals element_bytes. */
  uint8_t element_bytes;
  uint8_t arithmetic;
  uint8_t length;
  uint8_t flow;
  uint8_t operand_count;
  uint8_t assigned; /* One of the written registers whose new value is a sum, or NO_REGISTER. */
  bool assigns_32_bits;
  bool is_avx;       /* Its arithmetic was compiled for a CPU with wide vectors, whatever its own width. */
  bool repeats;      /* It can be interrupted half way, as rep movs can. */
  bool synchronises; /* An atomic update, or a hint that the thread spins. */
};

struct NumawiseDecoder {
  /* `code` is not empty. Bytes that are no instruction give a short one that may write any register.
   * `scalable_bytes` is the length of SVE's vectors. For one thread at a time. */
  void (*decode)(const uint8_t* code, size_t size, uint64_t address, unsigned scalable_bytes,
                 struct NumawiseInstruction* instruction);
};

#endif
