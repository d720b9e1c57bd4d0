#pragma once

#include "instructions/machine_code.hpp"

namespace numawise {

/// What one pass of a loop does. Cycles are those of a typical server core, and are rough.
struct LoopShape {
  int instructions = 0;
  int arithmetic = 0;          ///< Instructions that compute with floating-point numbers.
  int divisions = 0;           ///< Those of them that divide or take a root.
  unsigned vector_bytes = 0;   ///< The widest of them.
  unsigned element_bytes = 0;  ///< The largest of their numbers.
  int inner_branches = 0;      ///< Conditional ones, beside the one that closes the loop.
  bool is_avx = false;
  /// It has no call, no other loop, no atomic update and no hint that it spins.
  bool is_plain = true;
  /// It reads next to where it writes, as Gauss-Seidel does, so a pass may need the one before it.
  bool updates_in_place = false;
  double arithmetic_cycles = 0;  ///< If no instruction waited for another.
  double chain_cycles = 0;       ///< The longest series of results that runs from each pass to the next.
};

LoopShape shape_of_loop(std::span<const Instruction> loop);

}  // namespace numawise
