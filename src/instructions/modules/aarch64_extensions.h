/* What Capstone 4 cannot decode: SVE, and the atomic instructions of Armv8.1. */
#ifndef NUMAWISE_INSTRUCTIONS_MODULES_AARCH64_EXTENSIONS_H
#define NUMAWISE_INSTRUCTIONS_MODULES_AARCH64_EXTENSIONS_H

#include "instructions/decoder_module.h"

/* False if the word is neither, and the instruction is then unchanged. */
bool decode_extension(uint32_t word, unsigned scalable_bytes, struct NumawiseInstruction* instruction);

#endif
