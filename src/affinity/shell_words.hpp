#pragma once

#include <string>
#include <string_view>

#include "affinity/launch.hpp"

// Between a command's words and the line that a person types.
namespace numawise {

/// A word as any POSIX shell reads it back, whatever it holds. The result is valid UTF-8, and a newline is
/// its only control character.
std::string shell_word(const std::string& word);
std::string shell_line(const Command& command);

/// Blanks divide the words, except within quotes. Nothing is expanded. `option` is named in the error.
Command split_at_blanks(const std::string& line, std::string_view option);

}  // namespace numawise
