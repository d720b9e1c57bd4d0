#pragma once

#include <string>

namespace numawise {

/// Replaces each byte that is not part of a UTF-8 letter by U+FFFD. The kernel cuts a thread's name even
/// inside a letter, and the names of files and regions may be in any encoding.
std::string valid_utf8(std::string bytes);

}  // namespace numawise
