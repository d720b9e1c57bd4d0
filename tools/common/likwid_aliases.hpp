#pragma once

#include "common/command_line.hpp"

// What the tools do differently when they are called by LIKWID's names. docs/likwid.md lists it.
namespace numawise {

struct LikwidAlias {
  std::string_view name;
  /// Adds LIKWID's options to the tool's, or replaces them.
  void (*adapt_usage)(Usage& usage);
  /// Into the tool's own options, with LIKWID's defaults.
  void (*adapt_arguments)(Arguments& arguments) = nullptr;
  /// For one that only prints something.
  std::string (*answer)(const Arguments& arguments) = nullptr;
};

/// Null for any other program.
const LikwidAlias* likwid_alias(std::string_view program_path);

/// Long options may have one dash.
Arguments parse_as_likwid(const Usage& usage, int argc, char** argv);

void use_mpirun_options(Usage& usage);
/// The line for mpirun or srun that does what likwid-mpirun would.
std::string launcher_line(const Arguments& arguments);

}  // namespace numawise
