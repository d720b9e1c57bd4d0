#pragma once

#include "common/old_usage.hpp"

// What the tools do differently when they are called by LIKWID's names. docs/likwid.md lists it.
namespace numawise {

class Tool;

struct LikwidAlias {
  std::string_view name;
  /// Adds LIKWID's options to the tool's, or replaces them.
  void (*adapt_usage)(Usage& usage);
  /// Into the tool's own options, with LIKWID's defaults.
  void (*adapt_arguments)(Arguments& arguments) = nullptr;
  /// For one that does other work than its tool. Returns the exit status.
  int (*run)(const Tool& tool) = nullptr;
};

/// Null for any other program.
const LikwidAlias* likwid_alias(std::string_view program_path);

}  // namespace numawise
