#pragma once

#include "base/command_line.hpp"

namespace numawise {

/// What a command line holds beside the values of its options.
struct Operands {
  std::vector<std::string> words;  ///< The user's command, or files.
  bool are_files = false;
  std::vector<std::string> inputs{};  ///< The values of options that are declared as_input().
};

/// Stores each option's value, fills `operands`, and then checks the rules between options, which may look at
/// both. With --help or --version, only those two are stored. Throws one clear Error for a bad command line.
void parse_command_line(const CommandLine& line, std::vector<std::string> words, bool allows_one_dash,
                        Operands& operands);

/// Whether `word` is an option whose value is the next word.
bool takes_next_word(const CommandLine& line, std::string_view word);

}  // namespace numawise
